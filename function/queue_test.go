package function

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// stage is a queue whose passes end when the test says so.
type stage struct {
	t        *testing.T
	function *Function
	begun    chan contract.Request
	finish   chan struct{}
}

type answer struct {
	contract.PassResult
	err error
}

func onStage(t *testing.T, test func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{t: t, begun: make(chan contract.Request, 100), finish: make(chan struct{})}
		s.function = With(Config{RunPass: func(ctx context.Context, r contract.Request) (contract.Summary, error) {
			s.begun <- r
			summary := contract.NewSummary("pass-of-"+r.Trigger.ID, r.Trigger, r.DryRun, time.Now())
			select {
			case <-s.finish:
				return summary, nil
			case <-ctx.Done():
				return summary, &contract.PassError{Fault: contract.Interrupted, Err: ctx.Err()}
			}
		}})
		test(s)
		if err := s.function.Stop(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func (s *stage) send(ctx context.Context, id string, request contract.Request) <-chan answer {
	request.Trigger.ID = id
	answered := make(chan answer, 1)
	go func() {
		result, err := s.function.Submit(ctx, request)
		answered <- answer{result, err}
	}()
	synctest.Wait()
	return answered
}

// endAll lets every pass end, and returns how many there were.
func (s *stage) endAll() int {
	close(s.finish)
	synctest.Wait()
	return len(s.begun)
}

func TestAnEventIsAnsweredOnlyByAPassThatBeganAfterIt(t *testing.T) {
	onStage(t, func(s *stage) {
		first := s.send(s.t.Context(), "1", contract.Request{Version: "v1"})
		second := s.send(s.t.Context(), "2", contract.Request{Version: "v1"})
		third := s.send(s.t.Context(), "3", contract.Request{Version: "1"})
		s.finish <- struct{}{}
		synctest.Wait()
		if got := <-first; got.Summary.PassID != "pass-of-1" || len(second)+len(third) > 0 {
			s.t.Fatalf("the first pass was %q, and answered %d others", got.Summary.PassID, len(second)+len(third))
		}
		if n := s.endAll(); n != 2 || (<-second).Summary.PassID != "pass-of-2" || (<-third).Summary.PassID != "pass-of-2" {
			s.t.Errorf("%d passes, or the later events did not share one", n)
		}
	})
}

func TestEventsThatDifferShareNothing(t *testing.T) {
	onStage(t, func(s *stage) {
		requests := []contract.Request{
			{}, {}, {Trigger: contract.Trigger{Type: "timer"}}, {DryRun: true}, {Mesh: "istio"}, {Namespaces: []string{"a"}},
			{Version: "1"}, {Anchor: "1"}, {Force: true}, {Force: true},
		}
		for i, request := range requests {
			s.send(s.t.Context(), fmt.Sprint(i), request)
		}
		if len(s.begun) != 4 {
			s.t.Errorf("%d passes run at once, want the first, the dry run and the two that await something", len(s.begun))
		}
		if n := s.endAll(); n != len(requests) {
			s.t.Errorf("%d passes", n)
		}
	})
}

func TestTheLatestForcingEventLeadsTheSharedPass(t *testing.T) {
	onStage(t, func(s *stage) {
		s.send(s.t.Context(), "running", contract.Request{})
		var last <-chan answer
		for _, minute := range []int64{2, 3, 1} {
			at := time.Unix(60*minute, 0)
			last = s.send(s.t.Context(), fmt.Sprint(minute), contract.Request{Force: true, Time: at, Arrived: at})
		}
		n := s.endAll()
		got := (<-last).Request
		if n != 2 || got.Trigger.ID != "3" || got.Arrived.Unix() != 180 {
			s.t.Errorf("%d passes, the last for %+v", n, got)
		}
	})
}

func TestASenderThatHangsUpCancelsNothing(t *testing.T) {
	onStage(t, func(s *stage) {
		ctx, hangUp := context.WithCancel(s.t.Context())
		running := s.send(ctx, "1", contract.Request{})
		waiting := s.send(ctx, "2", contract.Request{})
		hangUp()
		if !errors.Is((<-running).err, context.Canceled) || !errors.Is((<-waiting).err, context.Canceled) {
			s.t.Error("the senders were kept waiting")
		}
		synctest.Wait()
		if len(s.begun) != 1 || s.function.Senders() != 0 {
			s.t.Errorf("%d passes have begun, and %d senders wait", len(s.begun), s.function.Senders())
		}
		if n := s.endAll(); n != 2 {
			s.t.Errorf("%d passes", n)
		}
	})
}

func TestAFullQueueSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		room    int
		request func(int) contract.Request
	}{
		"of passes":  {maxWaiting + 1, func(i int) contract.Request { return contract.Request{Namespaces: []string{fmt.Sprint(i)}} }},
		"of senders": {maxSenders, func(int) contract.Request { return contract.Request{} }},
	} {
		onStage(t, func(s *stage) {
			for i := range c.room {
				if len(s.send(s.t.Context(), "", c.request(i))) > 0 {
					s.t.Fatalf("%s: event %d was answered at once", name, i)
				}
			}
			if got := <-s.send(s.t.Context(), "", c.request(c.room)); contract.StatusOf(got.err) != http.StatusTooManyRequests {
				s.t.Errorf("%s: got %v", name, got.err)
			}
		})
	}
}

func TestStoppingAcknowledgesNothing(t *testing.T) {
	onStage(t, func(s *stage) {
		running := s.send(s.t.Context(), "1", contract.Request{})
		waiting := s.send(s.t.Context(), "2", contract.Request{})
		if err := s.function.Stop(s.t.Context()); err != nil {
			s.t.Fatal(err)
		}
		for i, err := range []error{(<-running).Refusal(), (<-waiting).err, (<-s.send(s.t.Context(), "3", contract.Request{})).err} {
			if err == nil || contract.StatusOf(err) != http.StatusServiceUnavailable {
				s.t.Errorf("event %d: got %v", i+1, err)
			}
		}
		if len(s.begun) != 1 {
			s.t.Errorf("%d passes", len(s.begun))
		}
	})
}
