package gatehouse.interop;

import org.apache.coyote.http11.AbstractHttp11Protocol;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.web.embedded.tomcat.TomcatConnectorCustomizer;
import org.springframework.cloud.netflix.zuul.EnableZuulProxy;
import org.springframework.context.annotation.Bean;

@SpringBootApplication
@EnableZuulProxy
public class Zuul {
    public static void main(String[] args) {
        SpringApplication.run(Zuul.class, args);
    }

    /** Spring Boot reads this property itself only from 2.4, on which Zuul does not run. */
    @Bean
    TomcatConnectorCustomizer keepAlive(@Value("${server.tomcat.max-keep-alive-requests:100}") int requests) {
        return connector ->
                ((AbstractHttp11Protocol<?>) connector.getProtocolHandler()).setMaxKeepAliveRequests(requests);
    }
}
