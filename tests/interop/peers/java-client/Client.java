import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Usage: java Client.java URL FILE
 *
 * Sends three requests with a default HttpClient. For each it prints the version and status, and saves the
 * response's body beside FILE, under the name of the request's path.
 */
public class Client {
    public static void main(String[] arguments) throws Exception {
        URI base = URI.create(arguments[0]);
        Path file = Path.of(arguments[1]);
        byte[] upload = Files.readAllBytes(file);
        var sized = BodyPublishers.ofByteArray(upload);
        var streamed = BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(upload));

        HttpClient client = HttpClient.newHttpClient();
        for (var builder : List.of(
                HttpRequest.newBuilder(base.resolve("/get")),
                HttpRequest.newBuilder(base.resolve("/sized")).POST(sized),
                HttpRequest.newBuilder(base.resolve("/streamed")).POST(streamed))) {
            HttpRequest request = builder.build();
            Path saved = file.resolveSibling(request.uri().getPath().substring(1));
            var response = client.send(request, BodyHandlers.ofFile(saved));
            System.out.println(response.version() + " " + response.statusCode());
        }
    }
}
