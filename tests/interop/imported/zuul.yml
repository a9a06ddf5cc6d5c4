# Real Zuul runs this file, and gatehouse its import. The test fills the placeholders that have no default.
spring.application.name: edge

eureka:
  client:
    register-with-eureka: false
    serviceUrl.defaultZone: ${at.registry}

zuul:
  prefix: /api
  ignored-services: "*-internal, billing"
  ignoredPatterns:
    - /**/admin/**
    - /api/people/*/secret
    - /error
  ignored-headers: X-Debug,X-Powered-By
  routes:
    users: /people/**
    reports:
      path: /*/reports/**
      url: http://${at.red}
    orders:
      path: /orders/**
      serviceId: orders
      stripPrefix: false
    hidden-by-orders:
      path: /orders/archive/**
      url: http://${at.red}
    images:
      path: /catalog/*/images/**
      url: http://${at.green}/static
    catalog:
      path: /catalog/**
      service-id: catalog
    stock:
      url: http://${at.blue}/v2/
    status:
      path: /status
      url: http://${at.green}
    notes:
      path: /notes/*.txt
      url: http://${at.blue}
    one-level:
      path: /notes/*
      url: http://${at.green}
    versioned:
      path: /v?/items/**
      url: http://${at.green}
      strip_prefix: false
    tenants:
      path: /tenants/{id:[0-9]+}/**
      url: http://${at.blue}
      strip-prefix: false
    deep:
      path: ${deep.path:/a/b/c/**}
      url: http://${at.red}/base
    replaced:
      path: /twice/**
      url: http://${at.red}
    replacing:
      path: /twice/**
      url: http://${at.blue}
    login:
      path: /login/**
      serviceId: sessions-internal
      sensitiveHeaders:
    partners:
      path: /partners/**
      url: http://${at.green}
      sensitive-headers: [X-Api-Key, cookie]
    retried:
      path: /retried/**
      serviceId: patient
      retryable: true
    local:
      path: /local/**
      url: forward:/inside
    empty:
      path: /empty/**
      serviceId: unregistered
    down:
      path: /down/**
      url: http://${at.nobody}

# A cold JVM on a busy machine misses the default timeouts of a second.
ribbon:
  ConnectTimeout: 5000
  ReadTimeout: 10000
hystrix.command.default.execution.isolation.thread.timeoutInMilliseconds: 90000

catalog.ribbon:
  NIWSServerListClassName: com.netflix.loadbalancer.ConfigurationBasedServerList
  listOfServers: ${at.blue}

patient:
  ribbon:
    NIWSServerListClassName: com.netflix.loadbalancer.ConfigurationBasedServerList
    listOfServers: http://${at.red}
    MaxAutoRetries: 0
    MaxAutoRetriesNextServer: 2
    retryableStatusCodes: 503
