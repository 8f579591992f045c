package pages

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// picker is one of the filters' menus.
type picker struct {
	Name, Label, All, Chosen string
	Options                  []string
	// Labels has the text of the options that are not shown as they are.
	Labels map[string]string
}

func (h *queueHandlers) pickersOf(ctx context.Context, q queueQuery, viewer queueViewer) ([]picker, error) {
	facets, err := h.store.Facets(ctx, viewer.within)
	if err != nil {
		return nil, err
	}
	people, err := h.access.People(ctx)
	return []picker{
		personPicker(q.Person, people, facets),
		pickerOf("team", "Team", "All teams", q.Team, facets.Teams),
		pickerOf("repo", "Repository", "All repositories", q.Repository, viewer.repos),
		pickerOf("agent", "Agent", "All agents", q.Agent, facets.Agents),
	}, err
}

// pickerOf adds the chosen value to the options if they lack it. Otherwise the menu would show no filter while one
// applies.
func pickerOf(name, label, all, chosen string, options []string) picker {
	if chosen != "" && !slices.Contains(options, chosen) {
		options = append([]string{chosen}, options...)
	}
	return picker{Name: name, Label: label, All: all, Chosen: chosen, Options: options}
}

// personPicker offers only the people who have owned a task that the viewer can see, so it reveals nobody else.
func personPicker(chosenID int64, people []task.Person, facets store.Facets) picker {
	slices.SortStableFunc(people,
		func(a, b task.Person) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	var chosen string
	labels := map[string]string{}
	if chosenID != 0 {
		chosen = strconv.FormatInt(chosenID, 10)
		labels[chosen] = "Someone else"
	}
	var ids []string
	for _, person := range people {
		if facets.HasOwner(person) {
			id := strconv.FormatInt(person.CreatorID(), 10)
			ids = append(ids, id)
			labels[id] = person.Name
		}
	}
	menu := pickerOf("person", "Person", "All people", chosen, ids)
	menu.Labels = labels
	return menu
}
