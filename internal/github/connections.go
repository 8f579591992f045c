package github

import "net/http"

// connections keeps one for each job that may be asking. The default keeps two, and would connect again for the rest.
var connections = func() *http.Transport {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = 32
	return pool
}()
