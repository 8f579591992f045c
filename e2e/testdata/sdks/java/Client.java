import com.github.copilot.sdk.CopilotClient;
import com.github.copilot.sdk.CopilotSession;
import com.github.copilot.sdk.generated.UserMessageEvent;
import com.github.copilot.sdk.json.*;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Drives Handoff through the Java SDK. e2e/sdks_test.go says what it must print. */
public class Client {
    static void ask(CopilotSession session, MessageOptions message) throws Exception {
        System.out.println("answer: " + session.sendAndWait(message).get().getData().content());
    }

    public static void main(String[] args) throws Exception {
        Logger.getLogger("").setLevel(Level.WARNING);
        var options = new CopilotClientOptions().setCliPath(System.getenv("COPILOT_CLI_PATH"));
        try (var client = new CopilotClient(options)) {
            client.start().get();
            System.out.println("model: " + client.listModels().get().get(0).getId());

            var lookUp = ToolDefinition.create("look_up", "Looks up a price",
                Map.of("type", "object", "properties", Map.of("item", Map.of("type", "string"))),
                call -> CompletableFuture.completedFuture(call.getArguments().get("item") + " costs 3"));
            var session = client.createSession(new SessionConfig()
                .setStreaming(true)
                .setTools(List.of(lookUp))
                .setOnPermissionRequest(PermissionHandler.APPROVE_ALL)
                .setOnUserInputRequest((request, invocation) ->
                    CompletableFuture.completedFuture(new UserInputResponse().setAnswer("Green")))).get();
            var blob = new BlobAttachment().setData(args[0]).setMimeType("image/png").setDisplayName("shot.png");
            ask(session, new MessageOptions().setPrompt("Look").setAttachments(List.of(blob)));
            session.close();

            session = client.resumeSession(session.getSessionId(),
                new ResumeSessionConfig().setOnPermissionRequest(PermissionHandler.APPROVE_ALL)).get();
            ask(session, new MessageOptions().setPrompt("Again"));
            for (var event : session.getMessages().get()) {
                if (event instanceof UserMessageEvent said && said.getData().attachments() != null) {
                    var attachment = (Map<?, ?>) said.getData().attachments().get(0);
                    System.out.println("attached: " + attachment.get("displayName"));
                }
            }
            session.close();
            System.out.println("sessions: " + client.listSessions().get().size());
            client.deleteSession(session.getSessionId()).get();
        }
    }
}
