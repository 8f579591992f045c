package model

import "time"

// SetStallTimeout shortens the silence that a client puts up with.
func SetStallTimeout(c Client, stall time.Duration) { c.(*client).stall = stall }
