package gatehouse.interop;

import java.net.URI;
import java.util.List;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.servlet.support.ServletUriComponentsBuilder;

@SpringBootApplication
@RestController
public class SpringService implements HealthIndicator {
    record Instance(URI uri, Map<String, String> metadata) {}

    private final DiscoveryClient discovery;
    private volatile String status = "UP";

    SpringService(DiscoveryClient discovery) {
        this.discovery = discovery;
    }

    public static void main(String[] args) {
        SpringApplication.run(SpringService.class, args);
    }

    @GetMapping("/orders/{number}")
    String order() {
        return "spring";
    }

    @PostMapping("/echo")
    byte[] echo(@RequestBody byte[] body) {
        return body;
    }

    /** The URL that the client used, as Spring works it out from the forwarding headers. */
    @GetMapping("/self")
    String self() {
        return ServletUriComponentsBuilder.fromCurrentRequest().toUriString();
    }

    @GetMapping("/instances/{service}")
    List<Instance> instances(@PathVariable String service) {
        return discovery.getInstances(service).stream()
                .map(instance -> new Instance(instance.getUri(), instance.getMetadata()))
                .toList();
    }

    /** Calls /hello of a service at the address that it registered. */
    @GetMapping("/greeting-from/{service}")
    Map<String, String> greetingFrom(@PathVariable String service) {
        URI hello = discovery.getInstances(service).get(0).getUri().resolve("/hello");
        return Map.of("greeting", RestClient.create().get().uri(hello).retrieve().body(String.class));
    }

    /** Changes what the actuator reports. Eureka is not told. */
    @PutMapping("/health/{status}")
    void setHealth(@PathVariable String status) {
        this.status = status;
    }

    @Override
    public Health health() {
        return Health.status(status).build();
    }
}
