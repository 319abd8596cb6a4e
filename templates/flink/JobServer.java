import java.nio.file.Path;
import java.util.Arrays;
import org.apache.beam.runners.flink.FlinkJobServerDriver;
import org.apache.beam.sdk.expansion.service.ExpansionServer;
import org.apache.beam.sdk.expansion.service.ExpansionService;
import org.apache.beam.sdk.io.FileSystems;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/**
 * Beam's job server for Flink, and an expansion service that offers Kafka.
 *
 * <p>Usage: java -cp CLASSPATH JobServer.java HOST EXPANSION_PORT --flink-master=HOST:PORT [the job server's flags]
 */
public class JobServer {
  public static void main(String[] args) throws Exception {
    Path oneJar = Path.of(ExpansionService.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    String[] kafkaInFlink = {
      // Kafka is read by a native Flink source, inside the task managers, and needs no Java container.
      "--experiments=use_deprecated_read",
      "--defaultEnvironmentType=EMBEDDED",
      // Flink gets the class path from the job server. With no file named here, the launcher would relay it all too.
      "--filesToStage=" + oneJar
    };
    FileSystems.setDefaultPipelineOptions(PipelineOptionsFactory.create());
    ExpansionServer.create(new ExpansionService(kafkaInFlink), args[0], Integer.parseInt(args[1]));
    FlinkJobServerDriver.fromParams(Arrays.copyOfRange(args, 2, args.length)).run();
  }
}
