package model

import "time"

// SetURL sends a client's requests elsewhere, so that a test can stand in for a provider's own service.
func SetURL(c Client, url string) { c.(*client).url = url }

// SetStallTimeout sets how long a client waits for a silent server.
func SetStallTimeout(c Client, stall time.Duration) { c.(*client).stall = stall }
