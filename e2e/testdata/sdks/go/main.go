// This program drives Handoff through the Go SDK. e2e/sdks_test.go says what it must print.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	copilot "github.com/github/copilot-sdk/go"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func ask(session *copilot.Session, message copilot.MessageOptions) {
	reply := must(session.SendAndWait(context.Background(), message))
	fmt.Println("answer:", reply.Data.(*copilot.AssistantMessageData).Content)
}

func main() {
	ctx := context.Background()
	client := copilot.NewClient(nil)
	check(client.Start(ctx))
	fmt.Println("model:", must(client.ListModels(ctx))[0].ID)

	lookUp := copilot.DefineTool("look_up", "Looks up a price", func(args struct {
		Item string `json:"item"`
	}, _ copilot.ToolInvocation) (string, error) {
		return args.Item + " costs 3", nil
	})
	session := must(client.CreateSession(ctx, &copilot.SessionConfig{
		Streaming:           new(true),
		Tools:               []copilot.Tool{lookUp},
		OnPermissionRequest: copilot.PermissionHandler.ApproveAll,
		OnUserInputRequest: func(copilot.UserInputRequest, copilot.UserInputInvocation) (copilot.UserInputResponse, error) {
			return copilot.UserInputResponse{Answer: "Green", WasFreeform: true}, nil
		},
	}))
	ask(session, copilot.MessageOptions{Prompt: "Look", Attachments: []copilot.Attachment{
		&copilot.AttachmentBlob{Data: &os.Args[1], MIMEType: "image/png", DisplayName: new("shot.png")},
	}})
	check(session.Disconnect())

	session = must(client.ResumeSession(ctx, session.SessionID,
		&copilot.ResumeSessionConfig{OnPermissionRequest: copilot.PermissionHandler.ApproveAll}))
	ask(session, copilot.MessageOptions{Prompt: "Again"})
	for _, event := range must(session.GetEvents(ctx)) {
		if said, ok := event.Data.(*copilot.UserMessageData); ok && len(said.Attachments) > 0 {
			fmt.Println("attached:", *said.Attachments[0].(*copilot.AttachmentBlob).DisplayName)
		}
	}
	check(session.Disconnect())
	fmt.Println("sessions:", len(must(client.ListSessions(ctx, nil))))
	check(client.DeleteSession(ctx, session.SessionID))
	check(client.Stop())
}
