package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// maxRounds limits how many times each preToolUse hook runs for one call while hooks keep replacing the arguments.
const maxRounds = 3

// guard runs the preToolUse hooks until one denies the call, or until every hook has seen or written the
// final arguments.
func (f *firing) guard(ctx context.Context, hooks []repoconfig.Hook) (Output, error) {
	if len(f.runner.Faults) > 0 {
		return f.refuse(false,
			"A hook could not be loaded, so no tool may run until a person fixes it: "+f.runner.Faults[0].String()), nil
	}
	if len(hooks) == 0 {
		return Output{}, nil
	}
	answers := make([]Output, len(hooks))
	var replaced json.RawMessage
	agreed := 0 // How many hooks in a row have seen or written the current arguments.
	for runs := 0; ; runs++ {
		if key := misleadingKey(f.in); key != "" {
			reason := fmt.Sprintf("Hooks could misread the argument %.60q. "+
				"Give each argument once, spelled as in the tool's schema.", key)
			return Output{Decision: Deny, Ran: runs > 0, Reason: reason}, nil
		}
		if agreed == len(hooks) {
			break
		}
		if runs == maxRounds*len(hooks) {
			reason := "The preToolUse hooks keep replacing each other's arguments, " +
				"so not all of them have judged the call."
			return f.refuse(true, reason), nil
		}
		i := runs % len(hooks)
		answer, err := f.invoke(ctx, hooks[i])
		if err != nil {
			return Output{Ran: true}, err
		}
		if answer.Decision == Deny {
			return merge(PreToolUse, []Output{answer}), nil
		}
		if answer.Args != nil && !sameJSON(answer.Args, f.in.ToolArgs) {
			f.in.ToolArgs = answer.Args
			replaced = answer.Args
			agreed = 0
		}
		answers[i] = answer
		agreed++
	}
	out := merge(PreToolUse, answers)
	out.Args = replaced
	return out, nil
}

func (f *firing) refuse(ran bool, reason string) Output {
	reason = f.runner.redact(reason)
	f.warn(reason)
	return Output{Decision: Deny, Reason: reason, Ran: ran}
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// misleadingKey returns an argument's key that a hook's script could read differently from the tool, or "". Built-in
// tools ignore the case of keys, and JSON parsers disagree about repeated keys.
func misleadingKey(in Input) string {
	decoder := json.NewDecoder(bytes.NewReader(in.ToolArgs))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return ""
	}
	builtIn := repoconfig.ClaudeName(in.ToolName) != in.ToolName
	guarded := strings.Fields("command path paths pattern glob file_text old_str new_str prompt agent_type url input")
	for seen := map[string]bool{}; decoder.More(); {
		token, _ := decoder.Token()
		key, ok := token.(string)
		if !ok || decoder.Decode(new(json.RawMessage)) != nil {
			return ""
		}
		miscased := func(name string) bool { return key != name && strings.EqualFold(key, name) }
		if seen[key] || builtIn && slices.ContainsFunc(guarded, miscased) {
			return key
		}
		seen[key] = true
	}
	return ""
}
