package model

import "time"

// SetStallTimeout shortens the silence that a client puts up with.
func SetStallTimeout(client Client, stall time.Duration) {
	switch c := client.(type) {
	case *anthropicClient:
		c.stall = stall
	case *openAIClient:
		c.stall = stall
	}
}
