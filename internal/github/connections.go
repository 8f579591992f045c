package github

import "net/http"

// connections is the transport of all API requests. It keeps enough idle connections for all the jobs that may call
// GitHub at once. Go's default keeps two, so the other jobs would reconnect for every request.
var connections = func() *http.Transport {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = 32
	return pool
}()
