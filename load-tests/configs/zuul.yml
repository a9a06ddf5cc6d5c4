# The route goes through Ribbon and Hystrix, and Sleuth gives each request a trace ID.
server:
  address: 127.0.0.1
  port: @plain_port@
  tomcat:
    # The default closes a client's connection after 100 requests.
    max-keep-alive-requests: -1

zuul:
  routes:
    all:
      path: /**
      service-id: origin
  # The others forward cookies and the length too.
  sensitive-headers: ""
  set-content-length: true
  semaphore:
    max-semaphores: 1024
  ribbon:
    eager-load:
      enabled: true

origin:
  ribbon:
    listOfServers: 127.0.0.1:@backend_port@
    # More than the requests in flight.
    MaxConnectionsPerHost: 1024
    MaxTotalConnections: 1024
    # A cold JVM on one core misses the default timeouts of a second.
    ConnectTimeout: 10000
    ReadTimeout: 10000

hystrix.command.default.execution.isolation.thread.timeoutInMilliseconds: 40000
