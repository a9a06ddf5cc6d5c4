# The route goes through the load balancer and Resilience4j, and Micrometer gives each request a trace ID.
server:
  address: 127.0.0.1
  port: @plain_port@

spring.cloud:
  gateway.server.webflux:
    routes:
      - id: all
        uri: lb://origin
        predicates:
          - Path=/**
        filters:
          - CircuitBreaker=origin
    # Without this it adds no X-Forwarded-For.
    trusted-proxies: 127\.0\.0\.1
    forwarded.enabled: false
    metrics.enabled: false
  discovery.client.simple.instances:
    origin:
      - uri: http://127.0.0.1:@backend_port@
  # It would refuse all but 25 of the requests in flight.
  circuitbreaker.bulkhead.resilience4j.enabled: false

# A cold JVM on one core misses the default of a second.
resilience4j.timelimiter.configs.default.timeout-duration: 40s

# gatehouse keeps no metrics in this workload either.
management.metrics.enable.all: false
