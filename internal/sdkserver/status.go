package sdkserver

import (
	"os"
	"time"

	"github.com/handoff/handoff/internal/model"
)

const protocolVersion = 3

func (c *connection) ping(params struct{ Message string }) (any, error) {
	message := "pong"
	if params.Message != "" {
		message += ": " + params.Message
	}
	var now any = time.Now().UTC()
	if !c.greeted {
		now = time.Now().UnixMilli()
	}
	return object{"message": message, "timestamp": now, "protocolVersion": protocolVersion}, nil
}

func (c *connection) status(struct{}) (any, error) {
	return object{"version": c.server.Version, "protocolVersion": protocolVersion}, nil
}

// authStatus tells whether a session can start without a provider of its own.
func authStatus(struct{}) (any, error) {
	status := object{
		"isAuthenticated": true,
		"authType":        "api-key",
		"statusMessage":   "A model is configured in the environment.",
	}
	if _, err := defaultModel(); err != nil {
		status = object{"isAuthenticated": false, "statusMessage": err.Error()}
	}
	return status, nil
}

func listModels(struct{}) (any, error) {
	config, found, err := model.FromEnv(os.Getenv)
	models := []object{}
	if found {
		capabilities := object{
			"supports": object{"vision": config.SeesImages(), "reasoningEffort": len(config.EffortLevels()) > 0},
			"limits":   object{"max_prompt_tokens": config.Window(), "max_context_window_tokens": config.Window()},
		}
		models = append(models, object{
			"id": config.Model, "name": config.Model, "capabilities": capabilities,
			"supportedReasoningEfforts": append([]string{}, config.EffortLevels()...),
		})
	}
	return object{"models": models}, err
}
