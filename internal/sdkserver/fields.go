package sdkserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A request's field that Handoff does not implement is ignored, warned about or refused, according to these lists.
const (
	// harmlessFields are ignored. They are for tracing, or for missing features that would only give the
	// agent more abilities.
	harmlessFields = `
		sessionId traceparent tracestate clientTurnId envValueMode isExperimentalMode featureFlags expAssignments
		enableSessionTelemetry enableGitHubTelemetryForwarding mcpOAuthTokenStorage skipEmbeddingRetrieval
		embeddingCacheStorage enableHostGitOperations enableSessionStore customAgentsLocalOnly coauthorEnabled
		manageScheduleEnabled includedBuiltinSkills refreshCustomInstructions interactiveUser trustWorkingDirectory
		allowTranscriptRecovery requestPermission requestElicitation requestExitPlanMode requestAutoModeSwitch
		requestShellAuthentication`
	// hintFields tune the agent and restrict nothing. They are ignored with a warning.
	hintFields = `
		reasoningSummary verbosity contextTier modelCapabilities allowMultipleToolCalls
		infiniteSessions largeOutput toolSearch enableCitations askUserVariant displayPrompt source`
	// optionalFields are unsupported, and are accepted only if false or empty. So is any field that starts
	// with one of optionalPrefixes.
	optionalFields = `
		commands canvases openCanvases providers models memory imageGeneration installedPlugins pluginDirectories
		agentDirectories hookDirectories instructionDirectories excludedBuiltinAgents continuePendingWork
		requestHeaders headers`
	optionalPrefixes = "enable request has"
)

// decodeFields fills a struct from a JSON object, and returns the names of the hint fields that it ignored. Any other
// unknown field is an error, because it might have been meant to restrict the agent.
func decodeFields(raw json.RawMessage, into any, handledElsewhere ...string) (hints []string, _ error) {
	var fields object
	if err := json.Unmarshal(raw, &fields); err != nil {
		return nil, errors.New("the parameters must be a JSON object")
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, into)); ok {
		return nil, fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		_, honoured := reflect.TypeOf(into).Elem().FieldByNameFunc(func(field string) bool {
			return field[0] <= 'Z' && strings.EqualFold(field, name)
		})
		switch value := fields[name]; {
		case honoured, value == nil, listed(harmlessFields, name), slices.Contains(handledElsewhere, name):
		case name == "toolFilterPrecedence" && value == "excluded": // That is how Handoff always filters.
		case listed(hintFields, name):
			hints = append(hints, name)
		case !isOptional(name) || !isOff(value):
			return nil, fmt.Errorf("the option %s is not supported by Handoff", name)
		}
	}
	return hints, nil
}

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func isOptional(name string) bool {
	return listed(optionalFields, name) ||
		slices.ContainsFunc(strings.Fields(optionalPrefixes),
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func isOff(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case object:
		return len(value) == 0 || value["enabled"] == false
	}
	return value == false
}
