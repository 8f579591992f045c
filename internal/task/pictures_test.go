package task

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPicturesKeepTheCommitThatTheyShow(t *testing.T) {
	var c change
	finish := func(sha string, cited ...Picture) {
		c.Commits = append(c.Commits, Commit{SHA: sha})
		c.addPictures(cited)
	}
	finish("one", Picture{ID: "a", Caption: "Before"}, Picture{ID: "b", Caption: "After"})
	first := []ShownPicture{{ID: "a", Caption: "Before", Commit: "one"}, {ID: "b", Caption: "After", Commit: "one"}}
	assert.Equal(t, first, c.ShownPictures())

	finish("two", Picture{ID: "a", Caption: "At first"}, Picture{ID: "c", Caption: "After"})
	assert.Equal(t, []ShownPicture{
		{ID: "a", Caption: "At first", Commit: "one", Earlier: true},
		{ID: "c", Caption: "After", Commit: "two"},
		{ID: "b", Caption: "After", Commit: "one", Earlier: true},
	}, c.ShownPictures())

	c.Commits[1].Rewound = true
	c.Commits = append(c.Commits, Commit{SHA: "three", Restores: true})
	assert.Equal(t, first, c.ShownPictures())
}
