package events

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

const stream, consumer = "REMESH", "remesh"

// queue returns a server on which remesh has made its stream, and the settings that name it.
func queue(t *testing.T) (peers.NATS, []string) {
	t.Helper()
	server := peers.NewNATS(t)
	env := []string{"REMESH_NATS_URL=" + server.URL, "REMESH_NATS_STREAM=" + stream, "REMESH_NATS_CONSUMER=" + consumer}
	wantExit(t, rig.Start(t, env, "", "run").Wait(), 2, "remesh setup-nats")
	wantExit(t, rig.Start(t, env, "", "setup-nats").Wait(), 0, "")
	return server, env
}

func wantLag(t *testing.T, server peers.NATS, want int) {
	t.Helper()
	server.AwaitLag(t, stream, consumer, want)
}

func TestAnEventOutlivesAKillAndIsAcknowledgedAfterItsSummary(t *testing.T) {
	r := rig.New(t)
	holdRestart(r, peers.NewShop(r.Bed))
	server, env := queue(t)
	r.Env = with(r.Env, env...)
	durable, err := server.Consumer(t.Context(), stream, consumer)
	r.Must(err)
	config := durable.CachedInfo().Config
	config.AckWait = 2 * time.Second
	_, err = server.UpdateConsumer(t.Context(), stream, config)
	r.Must(err)
	wantExit(t, r.Remesh("setup-nats"), 0, "")

	server.Send(t, `{"namespaces":["shop"]}`,
		"ce-specversion", "1.0", "ce-type", "mesh-upgraded", "ce-source", "test", "ce-id", "queued", "traceparent", traceParent)
	killed := r.StartRun()
	awaitRestart(r)
	answers, err := server.Conn().SubscribeSync("$JS.ACK.>")
	r.Must(err)
	for range 2 {
		answer, err := answers.NextMsg(time.Minute)
		if err != nil || string(answer.Data) != "+WPI" {
			t.Fatalf("the message was not kept in progress: got %v, %v", answer, err)
		}
	}
	killed.Signal(syscall.SIGKILL)
	killed.Wait()
	wantLag(t, server, 1)

	// Waiting for the dead pass's Lease to lapse is the lock's business, and tested with it.
	r.Must(r.Client.CoordinationV1().Leases(rig.Namespace).Delete(t.Context(), "remesh", metav1.DeleteOptions{}))
	r.ClearRule("hold")
	// As KEDA does: a Job for as long as there is lag, which finds nothing until AckWait has passed.
	var got rig.Result
	r.Eventually("the redelivery", func() bool { got = r.Run(); return got.Exit != 0 || got.PassID != "" })
	r.Expect(got, contract.Converged, "web restarted")
	r.ExpectPatched("web")
	wantLag(t, server, 0)

	stored, err := server.Stream(t.Context(), stream)
	r.Must(err)
	message, err := stored.GetLastMsgForSubject(t.Context(), "remesh.summaries")
	r.Must(err)
	var summary contract.Summary
	r.Must(json.Unmarshal(message.Data, &summary))
	if summary.PassID != got.PassID || message.Header.Get("ce-triggerid") != "queued" || message.Header.Get("ce-traceparent") != traceParent {
		t.Errorf("the stream holds %v %s", message.Header, message.Data)
	}
}

func TestWhatBecomesOfMessagesThatEndNoPass(t *testing.T) {
	server, env := queue(t)
	run := func(args ...string) rig.Result {
		got := rig.Start(t, env, "", append([]string{"run"}, args...)...).Wait()
		if strings.Contains(got.Stderr, peers.NATSPassword) {
			t.Errorf("the password is in the log: %s", got.Stderr)
		}
		return got
	}
	wantExit(t, run(), 0, "the queue is empty")

	terminated, err := server.Conn().SubscribeSync("$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.>")
	if err != nil {
		t.Fatal(err)
	}
	server.Send(t, structured("timer", "1", `{"namespace":"shop"}`))
	server.Send(t, structured("dev.remesh.pass.finished", "2", "{}"))
	server.Send(t, structured("timer", "3", "null"))
	wantExit(t, run("--dry-run"), 2, "remesh plan")
	wantExit(t, run(), 2, `"namespace"`)
	if _, err := terminated.NextMsg(time.Minute); err != nil {
		t.Errorf("the bad message was not terminated: %v", err)
	}
	wantLag(t, server, 2)
	wantExit(t, run(), 0, "starts no pass")
	wantLag(t, server, 1)

	// There is no cluster, so the event stays. Its summary goes out, here to a subject that no stream stores.
	summaries, err := server.Conn().SubscribeSync("other.summaries")
	if err != nil {
		t.Fatal(err)
	}
	wantLag(t, server, 1)
	wantExit(t, run("--nats-subject", "other"), 1, "KUBECONFIG")
	var message *nats.Msg
	message, err = summaries.NextMsg(time.Minute)
	if err != nil || message.Header.Get("ce-outcome") != "failed" {
		t.Errorf("got %v, %v", message, err)
	}
	wantLag(t, server, 1)

	wantExit(t, run("--nats-url", strings.Replace(server.URL, "remesh:", "other:", 1)), 2, "refused the credentials")
	wantExit(t, run("--nats-url", server.URL+"port"), 2, "not an address")
}

func TestAnEventWhoseSummaryWasRefusedStaysInTheQueue(t *testing.T) {
	r := rig.New(t)
	server, env := queue(t)
	sink := peers.NewSink(t)
	r.Env = with(with(r.Env, env...), "K_SINK="+sink.URL)
	server.Send(t, structured("timer", "1", "null"))
	server.Send(t, structured("timer", "2", "null"))

	// With no mesh the outcome is failed, which a redelivery would not change.
	wantExit(t, r.Run(), 1, "no mesh")
	sink.Next(t)
	wantLag(t, server, 1)
	sink.Refuse.Store(true)
	wantExit(t, r.Run(), 1, "the sink did not take the summary")
	wantLag(t, server, 1)
}
