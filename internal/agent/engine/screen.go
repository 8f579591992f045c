package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/plainjson"
)

var (
	// providerFields make a provider do work of its own, which could reach past the firewall or to another model.
	providerFields = []string{
		"mcp_servers", "container", "fallbacks", "prompt", "conversation", "previous_response_id", "background",
		"web_search_options", "plugins", "models",
	}
	// priceFields change what a token costs, which the meter would not know.
	priceFields = []string{"service_tier", "speed"}
	// clientTools are the types of tool whose calls come back to the engine.
	clientTools = []string{"", "custom", "function", "namespace", "local_shell", "apply_patch"}
)

// screen returns the request to pass on, unless it asks for more than a streamed reply from the chosen model. It is
// encoded again, so that the provider reads what was checked even if the original repeats a key.
func screen(body []byte, format, chosen string) ([]byte, error) {
	var request map[string]any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&request); err != nil {
		return nil, fmt.Errorf("reading the request: %w", err)
	}
	for name, value := range request {
		if name != strings.ToLower(name) || slices.Contains(providerFields, name) && value != nil && value != false {
			return nil, fmt.Errorf("the field %.40q is not allowed", name)
		}
	}
	if request["model"] != chosen {
		return nil, fmt.Errorf("only the model %s is allowed", chosen)
	}
	if request["stream"] != true {
		return nil, errors.New("only a streamed reply is allowed")
	}
	if request["type"] == "tool_use" { // That would exempt the request's own input from findProviderWork.
		return nil, errors.New(`the field "type" is not allowed`)
	}
	if err := findProviderWork(request); err != nil {
		return nil, err
	}
	for _, name := range priceFields {
		delete(request, name)
	}
	if format == model.OpenAI {
		request["stream_options"] = map[string]any{"include_usage": true}
	}
	return plainjson.Marshal(request)
}

// findProviderWork refuses a tool that the provider would run, and an address that it would fetch, at any depth.
func findProviderWork(value any) error {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			if err := findProviderWork(item); err != nil {
				return err
			}
		}
	}
	object, _ := value.(map[string]any)
	for name, field := range object {
		address, isText := field.(string)
		switch {
		case name == "input_schema", name == "parameters":
			continue
		case name == "input" && object["type"] == "tool_use":
			continue // The model wrote these arguments, and they mean nothing to the provider.
		case isText && (name == "url" || strings.HasSuffix(name, "_url")) && !strings.HasPrefix(address, "data:"):
			return errors.New("an address for the provider to fetch is not allowed")
		case name == "tools":
			if err := checkTools(field); err != nil {
				return err
			}
		}
		if err := findProviderWork(field); err != nil {
			return err
		}
	}
	return nil
}

func checkTools(field any) error {
	tools, _ := field.([]any)
	for _, item := range tools {
		tool, _ := item.(map[string]any)
		kind, _ := tool["type"].(string)
		if !slices.Contains(clientTools, kind) && (kind != "tool_search" || tool["execution"] != "client") {
			return fmt.Errorf("the tool %.40q runs at the provider, which is not allowed", kind)
		}
	}
	return nil
}
