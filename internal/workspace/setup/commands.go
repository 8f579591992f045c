package setup

import (
	"bytes"
	"fmt"
	"strings"
)

var unescape = strings.NewReplacer("%0D", "\r", "%0A", "\n", "%25", "%").Replace

// commandReader splits a process's output into lines. It carries out workflow commands such as ::add-mask::, and logs
// the other lines.
type commandReader struct {
	log *stepLog
	stepResults
	line []byte
	// resume is the token that ends ::stop-commands::.
	resume      string
	resultBytes int
	err         error
}

func (c *commandReader) Write(output []byte) (int, error) {
	for part := range bytes.Lines(output) {
		c.line = append(c.line, part[:min(len(part), maxFileSize-len(c.line))]...)
		if part[len(part)-1] == '\n' {
			c.endLine()
		}
		if c.err != nil {
			return 0, c.err
		}
	}
	return len(output), nil
}

func (c *commandReader) endLine() {
	if len(c.line) == 0 {
		return
	}
	line := strings.TrimRight(string(c.line), "\r\n")
	c.line = c.line[:0]
	if !c.runCommand(line) {
		c.log.print(line)
	}
}

func (c *commandReader) runCommand(line string) (isCommand bool) {
	line = strings.TrimLeft(line, " \t")
	if strings.HasPrefix(line, "##[add-matcher]") {
		return true
	}
	rest, opens := strings.CutPrefix(line, "::")
	head, value, closes := strings.Cut(rest, "::")
	if !opens || !closes {
		return false
	}
	if c.resume != "" {
		if head == c.resume {
			c.resume = ""
		}
		return c.resume == ""
	}
	command, properties, _ := strings.Cut(head, " ")
	name := strings.TrimPrefix(strings.TrimSpace(properties), "name=")
	value = unescape(value)
	switch command {
	case "add-mask":
		if err := c.log.masks.add(value); err != nil && c.err == nil {
			c.err = err
		}
	case "set-output", "save-state":
		c.resultBytes += len(line)
		if c.resultBytes > maxFileSize {
			c.err = fmt.Errorf("taking the step's outputs: %w", errTooLarge)
		} else if command == "set-output" {
			c.outputs[name] = value
		} else {
			c.state[name] = value
		}
	case "error", "warning", "notice":
		c.log.print(strings.ToUpper(command[:1]) + command[1:] + ": " + value)
	case "group":
		c.log.print(value)
	case "set-env", "add-path":
		c.log.print("Warning: ::" + command + ":: is disabled, as on GitHub. Write to GITHUB_ENV or GITHUB_PATH.")
	case "stop-commands":
		c.resume = value
	case "endgroup", "debug", "echo", "add-matcher", "remove-matcher":
	default:
		return false
	}
	return true
}
