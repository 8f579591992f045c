package sdkserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
)

// change edits the session's settings, or returns an error if the result is invalid. The edit takes effect
// from the next message.
func (s *session) change(edit func(*settings)) error {
	next, _ := s.current()
	edit(&next)
	cfg, err := s.configure(context.Background(), next)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings = next
	s.config = cfg
	return nil
}

func (s *session) updateOptions(raw json.RawMessage) (any, error) {
	var params struct{ SkipCustomInstructions *bool }
	hints, err := decodeFields(raw, &params)
	s.warnOfHints(hints)
	if params.SkipCustomInstructions != nil && err == nil {
		err = s.change(func(next *settings) { next.SkipCustomInstructions = *params.SkipCustomInstructions })
	}
	return object{"success": true}, err
}

func (s *session) setTools(params struct{ Tools []clientTool }) (any, error) {
	previous, _ := s.current()
	if err := s.change(func(next *settings) { next.Tools = params.Tools }); err != nil {
		return nil, err
	}
	s.recordLimits(previous.limits())
	return object{}, nil
}

func (s *session) modelName() string {
	_, cfg := s.current()
	return cfg.Models[0].Name
}

func (s *session) currentModel(struct{}) (any, error) { return object{"modelId": s.modelName()}, nil }

func (s *session) switchModel(raw json.RawMessage) (any, error) {
	var params struct{ ModelID, ReasoningEffort string }
	hints, err := decodeFields(raw, &params)
	if err != nil {
		return nil, err
	}
	previous := s.modelName()
	next, _ := s.current()
	next.Model = params.ModelID
	if config, err := next.modelConfig(); err == nil && config.Model != next.Model && next.Model != "auto" {
		return nil, fmt.Errorf("the model stays %s: modelId is empty, or the provider has a wireModel", previous)
	}
	err = s.change(func(next *settings) {
		next.Model = params.ModelID
		next.ReasoningEffort = cmp.Or(params.ReasoningEffort, next.ReasoningEffort)
	})
	if err != nil {
		return nil, err
	}
	s.warnOfHints(hints)
	s.log.record(modelChange{NewModel: s.modelName(), PreviousModel: previous})
	return s.currentModel(struct{}{})
}

func agentInfo(p repoconfig.Profile) object {
	return object{"id": p.ID, "name": p.ID, "displayName": p.Name, "description": p.Description}
}

func (s *session) listAgents(struct{}) (any, error) {
	_, cfg := s.current()
	agents := []object{}
	for _, profile := range cfg.Repo.Profiles {
		agents = append(agents, agentInfo(profile))
	}
	return object{"agents": agents}, nil
}

func (s *session) currentAgent(struct{}) (any, error) {
	if _, cfg := s.current(); cfg.Profile != nil {
		return object{"agent": agentInfo(*cfg.Profile)}, nil
	}
	return object{"agent": nil}, nil
}

func (s *session) selectAgent(params struct{ Name string }) (any, error) {
	if params.Name == "" {
		return nil, errors.New("name is required")
	}
	if err := s.change(func(next *settings) { next.options.Agent = params.Name }); err != nil {
		return nil, err
	}
	s.recordAgent()
	return s.currentAgent(struct{}{})
}

func (s *session) deselectAgent(struct{}) (any, error) {
	if err := s.change(func(next *settings) { next.options.Agent = "" }); err != nil {
		return nil, err
	}
	s.log.record(event.SubagentDeselected{})
	return object{}, nil
}

func (s *session) recordAgent() {
	if _, cfg := s.current(); cfg.Profile != nil {
		s.log.record(agent.Selection(*cfg.Profile))
	}
}
