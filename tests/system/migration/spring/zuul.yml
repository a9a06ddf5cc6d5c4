# The edge of a café's ordering system.
spring.application.name: edge
server:
  port: 8443
  max-http-header-size: 16KB
  compression.enabled: true
eureka:
  instance.metadata-map.zone: west
  client:
    register-with-eureka: false
    serviceUrl.defaultZone: http://reader:hunter2@eureka-1:8761/eureka/,http://reader:hunter2@eureka-2:8761/eureka/
zuul:
  prefix: /api
  ignored-services: "*-internal, audit"
  ignoredPatterns: /**/admin/**
  routes:
    menu: /menu/**
    orders:
      path: /orders/**
      serviceId: order-service
      strip-prefix: false
      sensitiveHeaders:
      retryable: true
    receipts:
      path: /receipts/**
      service-id: order-service
    specials:
      path: /spécialités/**
      url: http://legacy.internal:9000/v1
    status:
      path: /status
      url: forward:/health
ribbon:
  ReadTimeout: 3000
  ConnectTimeout: 500
order-service.ribbon:
  MaxAutoRetriesNextServer: 2
  retryableStatusCodes: 503
  NFLoadBalancerRuleClassName: com.netflix.loadbalancer.WeightedResponseTimeRule
hystrix.command.order-service:
  execution.isolation.thread.timeoutInMilliseconds: 8000
  circuitBreaker.requestVolumeThreshold: 40
logging.level.root: info
