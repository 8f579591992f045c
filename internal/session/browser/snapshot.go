package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	// A tool that acts shows only the start of the page, since the agent acts often.
	briefSnapshotBytes = 6000
	wholeSnapshotBytes = 30_000
	maxDepth           = 200
)

// node is an entry of the accessibility tree.
type node struct {
	NodeID            string
	Ignored           bool
	Role, Name, Value struct{ Value json.RawMessage }
	Properties        []struct {
		Name  string
		Value struct{ Value json.RawMessage }
	}
	ChildIDs         []string
	BackendDOMNodeID int
}

var (
	// unlistedRoles only group or lay out other nodes.
	unlistedRoles = []string{"RootWebArea", "generic", "none", "LineBreak", "ListMarker", "MenuListPopup", "LabelText"}
	listedStates  = []string{"level", "checked", "pressed", "selected", "expanded", "disabled", "invalid", "url"}
)

// outline writes a page's accessibility tree as an indented list.
type outline struct {
	tab   *tab
	limit int
	text  strings.Builder
}

// snapshot describes the page, with any news, in about limit bytes.
func (t *tab) snapshot(ctx context.Context, limit int) (string, error) {
	title, err := t.script(ctx, "Runtime.evaluate", object{"expression": "`Page: ${location.href} ${document.title}`"})
	if err != nil {
		return "", err
	}
	o := outline{tab: t, limit: limit}
	fmt.Fprintf(&o.text, "%.500s\n", title)
	for _, item := range t.browser.activity.takeNews() {
		fmt.Fprintf(&o.text, "! %.300s\n", item)
	}
	err = o.addFrame(ctx, nil, 0)
	if o.text.Len() > limit {
		o.text.WriteString("[Cut short. browser_snapshot shows more, and a CSS selector reaches any element.]")
	}
	return o.text.String(), err
}

func (o *outline) addFrame(ctx context.Context, frame object, depth int) error {
	var tree struct{ Nodes []node }
	if err := o.tab.call(ctx, "Accessibility.getFullAXTree", frame, &tree); err != nil || len(tree.Nodes) == 0 {
		return err
	}
	unvisited := map[string]node{}
	for _, n := range tree.Nodes {
		unvisited[n.NodeID] = n
	}
	o.add(ctx, unvisited, tree.Nodes[0].NodeID, "", depth)
	return nil
}

// add lists a node and its descendants. It leaves out text that only repeats its parent's name.
func (o *outline) add(ctx context.Context, unvisited map[string]node, id, parentName string, depth int) {
	n, exists := unvisited[id]
	delete(unvisited, id)
	if !exists || o.text.Len() > o.limit || depth > maxDepth {
		return
	}
	role := asText(n.Role.Value)
	name := strings.TrimSpace(asText(n.Name.Value))
	indent := strings.Repeat("  ", depth)
	switch {
	case n.Ignored || slices.Contains(unlistedRoles, role):
	case role == "StaticText":
		if !strings.Contains(parentName, name) {
			fmt.Fprintf(&o.text, "%s- text %.500q [ref=e%d]\n", indent, name, n.BackendDOMNodeID)
		}
		return
	default:
		fmt.Fprintf(&o.text, "%s- %s%s [ref=e%d]\n", indent, role, n.details(name), n.BackendDOMNodeID)
		parentName = name + asText(n.Value.Value)
		depth++
	}
	if role == "Iframe" {
		var owner struct{ Node struct{ FrameID string } }
		if o.tab.call(ctx, "DOM.describeNode", object{"backendNodeId": n.BackendDOMNodeID}, &owner) == nil {
			_ = o.addFrame(ctx, object{"frameId": owner.Node.FrameID}, depth) // A frame that is loading stays empty.
		}
	}
	for _, child := range n.ChildIDs {
		o.add(ctx, unvisited, child, parentName, depth)
	}
}

func (n node) details(name string) (text string) {
	if name != "" {
		text += fmt.Sprintf(" %.200q", name)
	}
	if value := asText(n.Value.Value); value != "" {
		text += fmt.Sprintf(" [value=%.200q]", value)
	}
	for _, property := range n.Properties {
		if state := asText(property.Value.Value); slices.Contains(listedStates, property.Name) && state != "false" {
			text += fmt.Sprintf(" [%s=%.100s]", property.Name, state)
		}
	}
	return text
}
