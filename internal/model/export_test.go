package model

import "time"

// SetStallTimeout sets how long a client waits for a silent server.
func SetStallTimeout(c Client, stall time.Duration) { c.(*client).stall = stall }
