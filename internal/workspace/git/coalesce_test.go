package git

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestThoseWhoAskDuringARunShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s coalescer[string]
		runs := 0
		answers := make(chan string)
		for range 5 {
			go func() {
				answer, _ := s.do(t.Context(), "main", func() (string, error) {
					runs++
					time.Sleep(time.Minute)
					return strconv.Itoa(runs), nil
				})
				answers <- answer
			}()
			time.Sleep(time.Second)
		}
		for _, wanted := range []string{"1", "2", "2", "2", "2"} {
			assert.Equal(t, wanted, <-answers)
		}
		assert.Empty(t, s.runs)
	})
}

func TestARunThatIsStoppedAnswersNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s coalescer[string]
		stopped, stop := context.WithCancel(t.Context())
		ask := func(ctx context.Context) error {
			_, err := s.do(ctx, "main", func() (string, error) {
				time.Sleep(time.Minute)
				return "", ctx.Err()
			})
			return err
		}
		for _, ctx := range []context.Context{t.Context(), stopped} {
			go func() { _ = ask(ctx) }()
			time.Sleep(time.Second)
		}
		time.AfterFunc(90*time.Second, stop)
		assert.NoError(t, ask(t.Context()))
	})
}
