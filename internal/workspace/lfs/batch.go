package lfs

// MediaType is the content type of the batch API.
const MediaType = "application/vnd.git-lfs+json"

// Batch is a request to the batch API, or its response.
type Batch struct {
	// Operation is "download" or "upload".
	Operation string   `json:"operation,omitempty"`
	Ref       *Ref     `json:"ref,omitempty"`
	Objects   []Object `json:"objects"`
}

// Ref is the branch that a transfer is for. A server may grant access by it.
type Ref struct {
	Name string `json:"name"`
}

// Object is one file of a Batch. In a response, it has the actions that transfer the file, or an error.
type Object struct {
	Pointer
	Actions map[string]Action `json:"actions,omitempty"`
	Error   *Problem          `json:"error,omitempty"`
}

// Action is a request that the server asks the client to make.
type Action struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header,omitempty"`
}

// Problem is why a file, or a whole batch, was refused. Code is an HTTP status.
type Problem struct {
	Code    int    `json:"code,omitempty"`
	Message string `json:"message"`
}
