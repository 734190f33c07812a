import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Map;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;

/** Runs Neo4j in the home directory arguments[0] until standard input closes, as on parent exit. */
public class Launcher {
    public static void main(String[] arguments) throws Exception {
        var homeDirectory = Path.of(arguments[0]);
        var service = new DatabaseManagementServiceBuilder(homeDirectory)
                .loadPropertiesFromFile(homeDirectory.resolve("neo4j.conf"))
                .build();
        service.database("system").executeTransactionally(
                "ALTER USER neo4j SET PASSWORD $password CHANGE NOT REQUIRED",
                Map.of("password", System.getenv("REFERENCE_PASSWORD")));
        System.out.println("ready");
        System.in.transferTo(OutputStream.nullOutputStream());
        Runtime.getRuntime().halt(0); // the store is temporary, so skip the checkpoint
    }
}
