package agent

import (
	"slices"

	"github.com/handoff/handoff/internal/model"
)

const (
	// maxImagesSent is the most images in a request: Bedrock's limit, and what fits in Gemini's 20 MB.
	maxImagesSent = 20
	// imagesAfterDrop leaves room for many new images, because each drop invalidates the prompt cache.
	imagesAfterDrop = 10
	// imagesAfterSummary is how many of people's images a summary keeps.
	imagesAfterSummary = 4
	// tokensPerImage is about what Claude counts for a fitted image. Other providers count less.
	tokensPerImage = 1600
)

// countImages counts the images that have not been dropped. A dropped image stays in its message, without an ID.
func countImages(messages ...model.Message) (count int) {
	for _, m := range messages {
		for _, image := range m.Images {
			if image.ID != "" {
				count++
			}
		}
	}
	return count
}

// dropImages drops up to count of the oldest images in the role's messages, and returns how many more are to go.
func dropImages(messages []model.Message, role model.Role, count int) int {
	for i, m := range messages {
		if m.Role != role || count <= 0 {
			continue
		}
		messages[i].Images = slices.Clone(m.Images)
		for j, image := range m.Images {
			if image.ID != "" && count > 0 {
				messages[i].Images[j].ID = ""
				count--
			}
		}
	}
	return count
}

// dropExcessImages keeps the conversation within maxImagesSent. Tools' images go before people's, since the agent can
// get them again. Those that the model has yet to see go only if they alone are too many.
func (c *conversation) dropExcessImages() {
	count := countImages(c.messages...)
	if count <= maxImagesSent {
		return
	}
	seen := c.messages[:c.replyStart]
	dropImages(seen, model.RoleTool, count-imagesAfterDrop)
	count = countImages(c.messages...)
	if count > maxImagesSent {
		dropImages(seen, model.RoleUser, count-imagesAfterDrop)
	}
	left := dropImages(c.messages, model.RoleTool, countImages(c.messages...)-maxImagesSent)
	dropImages(c.messages, model.RoleUser, left)
}

// carryImages gives the messages that a summary keeps word for word the newest of the images that came with them.
func carryImages(kept, summarised []model.Message) {
	for i, m := range kept {
		isSame := func(old model.Message) bool { return old.Role == model.RoleUser && old.Text == m.Text }
		if at := slices.IndexFunc(summarised, isSame); at >= 0 {
			kept[i].Images = summarised[at].Images
			summarised = summarised[at+1:]
		}
	}
	dropImages(kept, model.RoleUser, countImages(kept...)-imagesAfterSummary)
}
