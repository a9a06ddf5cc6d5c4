# Without "access_log", nothing is logged. Each request gets an x-request-id by default.
static_resources:
  listeners:
    - address:
        socket_address: { address: 127.0.0.1, port_value: @plain_port@ }
      filter_chains:
        - filters:
            - name: http
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: front
                # This adds X-Forwarded-For.
                use_remote_address: true
                route_config:
                  virtual_hosts:
                    - name: all
                      domains: ["*"]
                      routes:
                        - match: { prefix: / }
                          route: { cluster: origin }
                http_filters:
                  - name: router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: origin
      type: STATIC
      # Its circuit breakers, which are on by default, only limit concurrency. This is what reacts to failures.
      outlier_detection: {}
      load_assignment:
        cluster_name: origin
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: { address: 127.0.0.1, port_value: @backend_port@ }
