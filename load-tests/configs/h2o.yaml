# Without an "access-log" key, nothing is logged. h2o adds X-Forwarded-For by default.
num-threads: 1
max-connections: 16384
limit-request-body: 2147483648
proxy.emit-via-header: OFF

@if log@ access-log:
  @if log@ path: access.log
  @if log@ escape: json
  @if log@ format: '{"time":"%{%Y-%m-%dT%H:%M:%S}t","client":"%h","protocol":"%H","method":"%m","host":"%V","path":"%U","query":"%q","status":%s,"route":"all","service":"origin","duration":"%{duration}x","bytes_out":%b}'

listen:
  host: 127.0.0.1
  port: @plain_port@
listen:
  host: 127.0.0.1
  port: @tls_port@
  ssl:
    certificate-file: @certificate@
    key-file: @key@
    # Stapling would call the certificate's issuer.
    ocsp-update-interval: 0

hosts:
  default:
    paths:
      /:
        proxy.reverse.url: http://127.0.0.1:@backend_port@/
        proxy.timeout.keepalive: 60000
