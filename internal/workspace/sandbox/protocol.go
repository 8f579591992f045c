package sandbox

import "encoding/json"

// The worker and the executor exchange these as lines of JSON.

// maxReplyLine bounds what one reply can make the worker hold.
const maxReplyLine = 8 << 20

// Command is a program to run.
type Command struct {
	Args []string `json:"args"`
	// Builtin, if set, runs in place of a program, in the working directory. Args then holds only its arguments.
	Builtin Builtin `json:"builtin,omitempty"`
	// Dir is empty for the sandbox's working directory.
	Dir string `json:"dir,omitempty"`
	// Env adds to the sandbox's environment.
	Env   []string `json:"env,omitempty"`
	Stdin []byte   `json:"stdin,omitempty"`
	// AllFiles lets a container's command read and change the files of every user there. Builtins always can.
	AllFiles bool `json:"all_files,omitempty"`
	// MergeStderr sends standard error to the output instead of Exit.Stderr.
	MergeStderr bool `json:"merge_stderr,omitempty"`
	// Interactive commands get their standard input from later requests.
	Interactive bool `json:"interactive,omitempty"`
	// MayLeaveProcesses ends the wait soon after the command exits, even if a server holds its output open.
	MayLeaveProcesses bool `json:"may_leave_processes,omitempty"`
	// InService is set for a service's own program and for its health check.
	InService *InService `json:"in_service,omitempty"`
}

// Exit is how a command ended.
type Exit struct {
	Code   int    `json:"code"`
	Stderr string `json:"stderr,omitempty"`
	// Limit describes the limits that the task passed while a command that failed was running. The worker sets it.
	Limit string `json:"-"`
}

// request starts a command, starts a tool call, or sends input to a running command.
// A request with only an ID cancels the earlier request with that ID.
type request struct {
	ID      uint64          `json:"id"`
	Command *Command        `json:"command,omitempty"`
	Call    json.RawMessage `json:"call,omitempty"`
	Input   []byte          `json:"input,omitempty"`
}

// reply is a piece of a request's output. The last reply has Done set, and carries the result or the error.
type reply struct {
	ID     uint64          `json:"id"`
	Output []byte          `json:"output,omitempty"`
	Done   bool            `json:"done,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}
