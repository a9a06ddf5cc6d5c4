#include "base/secrets.hpp"

#include "catch.hpp"

namespace gatehouse {

TEST_CASE("a secret is known by its name, in any spelling") {
    for (const char* const name : {"x-api-key",
                                   "X-API-KEY",
                                   "apikey",
                                   "apiKey",
                                   "APIKey",
                                   "api_keys",
                                   "key",
                                   "keyid",
                                   "accesskey",
                                   "Ocp-Apim-Subscription-Key",
                                   "x-auth",
                                   "X-aUtH",
                                   "x-auth-token",
                                   "x-auth-user",
                                   "xAuthUser",
                                   "oauth2",
                                   "authorization",
                                   "proxy-authorization",
                                   "x-jwt",
                                   "x-goog-iap-jwt-assertion",
                                   "sig",
                                   "urlSig",
                                   "X-Amz-Signature",
                                   "x-hub-signature-256",
                                   "pwd",
                                   "userpwd",
                                   "db.pass",
                                   "passWord",
                                   "passphrase",
                                   "access_token",
                                   "client_secret",
                                   "X-Amz-Credential",
                                   "cookie",
                                   "session",
                                   "session_id",
                                   "sessionId",
                                   "JSESSIONID",
                                   "PHPSESSID",
                                   "connect.sid",
                                   "_csrf",
                                   "SAMLResponse",
                                   "header:x-auth",
                                   "user[pwd]",
                                   "token_url"}) {
        INFO(name);
        CHECK(is_secret_name(name));
    }
}

TEST_CASE("everyday names are no secrets") {
    for (const char* const name : {"",
                                   "-",
                                   "keyword",
                                   "keywords",
                                   "author",
                                   "authority",
                                   "design",
                                   "signal",
                                   "keep-alive",
                                   "passenger",
                                   "bypass",
                                   "side",
                                   "sec-websocket-key",
                                   "Sec-WebSocket-Key",
                                   "idempotency-key",
                                   "Idempotency-Key",
                                   "idempotencyKey",
                                   "sec-fetch-site",
                                   "sec-fetch-user",
                                   "sec-ch-ua",
                                   "accept",
                                   "accept-encoding",
                                   "accept-language",
                                   "user-agent",
                                   "if-none-match",
                                   "www-authenticate",
                                   "x-request-id",
                                   "traceparent",
                                   "auth_type",
                                   "sessionTimeout"}) {
        INFO(name);
        CHECK_FALSE(is_secret_name(name));
    }
}

TEST_CASE("a variable that says where a service is holds no secret") {
    for (const char* const name : {"TOKEN_SERVICE_URL", "AUTH_HOST", "jwt.issuer-uri", "KEYCLOAK"})
        CHECK_FALSE(is_secret_variable(name));
    for (const char* const name : {"SECRET_URL", "API_KEY_PROD", "redis.password", "SERVICE_TOKEN", "DB_PW"})
        CHECK(is_secret_variable(name));
}

}  // namespace gatehouse
