package notice

import (
	"fmt"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// Test is the event of a notice that an admin sends to try an endpoint.
const Test = "test"

// message is the body that Slack's incoming webhooks accept, plus fields for other programs, which chat tools ignore.
type message struct {
	Text        string       `json:"text"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Event       string       `json:"event"`
	Timestamp   time.Time    `json:"timestamp"`
	Task        *taskMessage `json:"task,omitempty"`
}

type taskMessage struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Repository  string `json:"repository"`
	Requester   string `json:"requester"`
	Reason      string `json:"reason"`
	URL         string `json:"html_url"`
	PullRequest string `json:"pull_request_url,omitempty"`
}

var headlines = map[string]string{
	task.NoticeNeedsHuman: "Needs a human",
	task.NoticeApproval:   "Waiting for an answer or approval",
	task.NoticeReview:     "Ready for review",
}

// chatEscaper stops text from linking, formatting or mentioning anyone. Even a bare @name is a mention in Mattermost
// and Discord.
var chatEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200B", "|", "¦", "://",
	":\u200B//", "](", "]\u200B(")

func (s Sender) messageOf(n task.Notice) message {
	if n.Event == Test {
		return message{
			Text:      "This is a test from Handoff at " + s.Settings.PublicURL() + ".",
			Event:     Test,
			Timestamp: n.At,
		}
	}
	address := s.Settings.TaskURL(n.TaskID)
	text := fmt.Sprintf("%s: <%s|%s> in %s, asked by %s", headlines[n.Event], address, chatEscaper.Replace(n.Title),
		n.Repo, chatEscaper.Replace(n.Requester))
	if n.PullRequest.Exists() {
		text += fmt.Sprintf(" (<%s|#%d>)", n.PullRequest.URL, n.PullRequest.Number)
	}
	if n.Reason != "" {
		text += "\n" + chatEscaper.Replace(untrusted.Line(n.Reason, 300))
	}
	return message{
		Text:      text,
		Event:     n.Event,
		Timestamp: n.At,
		Task:      &taskMessage{n.TaskID, n.Title, n.Repo, n.Requester, n.Reason, address, n.PullRequest.URL},
	}
}
