package api

import "github.com/handoff/handoff/internal/task"

type citedPicture struct {
	ID      string `json:"id"`
	Caption string `json:"caption"`
	URL     string `json:"url"`
	Commit  string `json:"commit" doc:"The commit that it was first cited with. Empty if there was none"`
	Earlier bool   `json:"earlier" doc:"Whether the agent has changed the files since"`
}

// picturesOf lists a task's pictures. taskURL is the task's address in the API.
func picturesOf(t task.Task, taskURL string) []citedPicture {
	pictures := []citedPicture{}
	for _, p := range t.ShownPictures() {
		pictures = append(
			pictures,
			citedPicture{p.ID, p.Caption, taskURL + "/attachments/" + p.ID, p.Commit, p.Earlier},
		)
	}
	return pictures
}
