package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// box is a rectangle in CSS pixels.
type box struct{ X, Y, Width, Height float64 }

// locate scrolls to an element, and returns its bounds in the viewport.
func (t *tab) locate(ctx context.Context, target string) (box, error) {
	element, err := t.find(ctx, target)
	if err != nil {
		return box{}, err
	}
	var found struct{ Model struct{ Border [8]float64 } }
	err = t.call(ctx, "DOM.scrollIntoViewIfNeeded", object{"objectId": element}, nil)
	if err == nil {
		err = t.call(ctx, "DOM.getBoxModel", object{"objectId": element}, &found)
	}
	if err != nil {
		return box{}, fmt.Errorf("%s is not visible (%w)", target, err)
	}
	corners := found.Model.Border
	left := min(corners[0], corners[2], corners[4], corners[6])
	top := min(corners[1], corners[3], corners[5], corners[7])
	right := max(corners[0], corners[2], corners[4], corners[6])
	bottom := max(corners[1], corners[3], corners[5], corners[7])
	return box{left, top, right - left, bottom - top}, nil
}

// pointAt moves the mouse to the middle of an element, and returns that event.
func (t *tab) pointAt(ctx context.Context, target string) (object, error) {
	bounds, err := t.locate(ctx, target)
	if err != nil {
		return nil, err
	}
	event := object{"type": "mouseMoved", "x": bounds.X + bounds.Width/2, "y": bounds.Y + bounds.Height/2}
	return event, t.call(ctx, "Input.dispatchMouseEvent", event, nil)
}

func (t *tab) hover(ctx context.Context, in arguments) error {
	_, err := t.pointAt(ctx, in.target())
	return err
}

func (t *tab) click(ctx context.Context, in arguments) error {
	event, err := t.pointAt(ctx, in.target())
	if err != nil {
		return err
	}
	steps := []string{"mousePressed", "mouseReleased"}
	if in.DoubleClick {
		steps = append(steps, steps...)
	}
	event["button"] = cmp.Or(in.Button, "left")
	for i, step := range steps {
		event["type"] = step
		event["clickCount"] = i/2 + 1
		if err := t.call(ctx, "Input.dispatchMouseEvent", event, nil); err != nil {
			return err
		}
	}
	return nil
}

// selectText selects what a field holds, so that typing replaces it. A field such as a date takes no inserted text, so
// its value is set instead. It returns whether the text is still to be typed.
const selectText = `(field, text) => {
	if (!field.matches(":read-write, input:enabled:not([readonly])")) throw "that element takes no text"
	field.focus()
	if (/^(date|time|month|week|color|range)/.test(field.type)) {
		Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, text)
		for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, {bubbles: true}))
		return false
	}
	field.select ? field.select() : field.ownerDocument.getSelection().selectAllChildren(field)
	return true
}`

func (t *tab) typeText(ctx context.Context, in arguments) error {
	field, err := t.find(ctx, in.target())
	if err != nil {
		return err
	}
	mustType, err := t.callOn(ctx, field, selectText, in.Text)
	if err == nil && mustType.String() == "true" {
		err = t.call(ctx, "Input.insertText", object{"text": in.Text}, nil)
	}
	if err != nil || !in.Submit {
		return err
	}
	return t.press(ctx, arguments{Key: "Enter"})
}

const selectOptions = `(menu, wanted) => {
	const options = [...menu.options ?? []]
	const isWanted = option => wanted?.includes(option.value) || wanted?.includes(option.label)
	if (!options.some(isWanted)) throw "the options are: " + options.map(option => option.label).join(", ")
	for (const option of options) option.selected = isWanted(option)
	for (const type of ["input", "change"]) menu.dispatchEvent(new Event(type, {bubbles: true}))
}`

func (t *tab) selectOption(ctx context.Context, in arguments) error {
	menu, err := t.find(ctx, in.target())
	if err == nil {
		_, err = t.callOn(ctx, menu, selectOptions, in.Values)
	}
	return err
}

var (
	modifierBits = map[string]int{"Alt": 1, "Control": 2, "ControlOrMeta": 2, "Meta": 4, "Shift": 8}
	keyCodes     = map[string]int{
		"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "Space": 32, "PageUp": 33, "PageDown": 34, "End": 35,
		"Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Delete": 46,
	}
)

func (t *tab) press(ctx context.Context, in arguments) error {
	key := in.Key
	modifiers := 0
	for {
		name, rest, _ := strings.Cut(key, "+")
		if modifierBits[name] == 0 || rest == "" {
			break
		}
		modifiers |= modifierBits[name]
		key = rest
	}
	event := object{"type": "keyDown", "key": key, "modifiers": modifiers, "windowsVirtualKeyCode": keyCodes[key]}
	switch first, size := utf8.DecodeRuneInString(key); {
	case key == "Enter":
		event["text"] = "\r"
	case key == "Space":
		event["key"] = " "
		event["text"] = " "
	case size > 0 && size == len(key):
		if unicode.IsLetter(first) || unicode.IsDigit(first) { // Punctuation's codes are those of other keys.
			event["windowsVirtualKeyCode"] = unicode.ToUpper(first)
		}
		if modifiers&^modifierBits["Shift"] == 0 {
			event["text"] = key
		}
	case keyCodes[key] == 0:
		return errors.New("give one character or a key such as Enter, Tab, Escape, ArrowDown or Control+a")
	}
	if err := t.call(ctx, "Input.dispatchKeyEvent", event, nil); err != nil {
		return err
	}
	event["type"] = "keyUp"
	return t.call(ctx, "Input.dispatchKeyEvent", event, nil)
}
