package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
)

// terminal puts the agent's questions to the person who started the run.
type terminal struct {
	lines *bufio.Reader
	out   *output
}

func newTerminal(in io.Reader, out *output) terminal { return terminal{bufio.NewReader(in), out} }

func (t terminal) ask(ctx context.Context, question event.Question) (event.Answer, error) {
	text := "\n" + question.Text
	for i, choice := range question.Choices {
		text += fmt.Sprintf("\n  %d. %s", i+1, choice)
	}
	if question.Tool != "" {
		text += fmt.Sprintf("\n  %s %s\nAllow it? Answer y, n, or what to do instead.", question.Tool,
			question.Arguments)
	}
	t.out.print(t.out.stderr, text)

	typed := make(chan string, 1)
	go func() {
		defer close(typed)
		if line, err := t.lines.ReadString('\n'); err == nil {
			typed <- strings.TrimSpace(line)
		}
	}()
	select {
	case <-ctx.Done():
		return event.Answer{}, ctx.Err()
	case line, answered := <-typed:
		if !answered {
			return event.Answer{}, agent.ErrUnanswered
		}
		return answerFrom(line, question), nil
	}
}

func answerFrom(line string, question event.Question) event.Answer {
	if number, err := strconv.Atoi(line); err == nil && number >= 1 && number <= len(question.Choices) {
		return event.Answer{Text: question.Choices[number-1]}
	}
	word := strings.ToLower(line)
	if question.Tool != "" && slices.Contains([]string{"y", "yes", "n", "no"}, word) {
		return event.Answer{Approved: word[0] == 'y'}
	}
	return event.Answer{Text: line}
}
