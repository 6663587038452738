package faults_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/faults/proxy"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

var (
	seeds     = flag.Uint64("chaos.seeds", 3, "how many seeds the chaos run tries")
	firstSeed = flag.Uint64("chaos.first", 1, "the first of them")
)

const mishapsPerSeed = 12

// chaos is one run. Its seed fixes the mishaps, their victims and their order. The moments at which they
// strike a pass depend on the machine too.
type chaos struct {
	*world
	dice *rand.Rand
	pass *rig.Process
	// happened holds the mishaps so far.
	happened map[string]bool
	// lift ends a fault that lasts until the next mishap.
	lift func()
}

func TestChaos(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &chaos{
				world: newWorld(t, []string{"a", "b", "c", "d", "e", "f", "g"}, "x", "y", "z"), dice: rand.New(rand.NewPCG(seed, 0)),
				happened: map[string]bool{}, lift: func() {},
			}
			noise := c.spoilRequests(seed)
			for range mishapsPerSeed {
				c.awaitMoment()
				c.lift()
				c.strike()
			}
			c.lift()
			c.end(syscall.SIGKILL)
			noise.Lift()
			c.expectMet(noise)
			c.expectRecovery()
		})
	}
}

// spoilRequests cuts lists into pages, and gives one request in sixteen a fault that fits it.
func (c *chaos) spoilRequests(seed uint64) *proxy.Rule {
	var mu sync.Mutex
	dice := rand.New(rand.NewPCG(seed, 1))
	roll := func(n int) int {
		mu.Lock()
		defer mu.Unlock()
		return dice.IntN(n)
	}
	c.proxy.Inject(proxy.Lists, proxy.Pages(6))
	return c.proxy.Inject(func(*http.Request) bool { return roll(16) == 0 }, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		faults := []proxy.Fault{
			proxy.Refuse(http.StatusTooManyRequests), proxy.Refuse(http.StatusInternalServerError), proxy.Slow(200 * time.Millisecond), proxy.HangUp,
		}
		if !proxy.Watches(r) {
			faults = append(faults, proxy.Truncate, proxy.Applied(proxy.HangUp), proxy.Applied(proxy.Refuse(http.StatusGatewayTimeout)))
		}
		if proxy.Watches(r) || proxy.LaterPages(r) {
			faults = append(faults, proxy.Expire, proxy.Expire)
		}
		faults[roll(len(faults))](w, r, server)
	})
}

// awaitMoment keeps a pass running, and returns some requests into it. A new pass gets longer, or none
// would live to its first restart.
func (c *chaos) awaitMoment() {
	requests := 1 + c.dice.IntN(30)
	if early := c.dice.IntN(60); c.pass == nil || c.pass.Exited() {
		c.end(syscall.SIGKILL)
		c.pass = c.StartRun()
		requests = requests + 30 + early
	}
	moment := c.proxy.Requests() + requests
	latest := time.Now().Add(3 * time.Second)
	c.Eventually("the next moment", func() bool { return c.proxy.Requests() >= moment || c.pass.Exited() || time.Now().After(latest) })
}

// end stops the pass if it still runs. No fault here is a workload's, so none may be blamed.
func (c *chaos) end(signal syscall.Signal) {
	if c.pass == nil {
		return
	}
	c.pass.Stop(signal)
	if got := c.pass.Wait(); got.Counts.Failed > 0 {
		c.T.Fatalf("a fault was taken for a failed restart: %+v", got.Workloads)
	}
	c.pass = nil
	c.runOutLease()
}

type mishap struct {
	name   string
	weight int
	// notAfter names a mishap that rules this one out.
	notAfter string
	do       func(victim string)
}

func (c *chaos) mishaps() []mishap {
	return []mishap{
		{"kill -9", 12, "", func(string) { c.end(syscall.SIGKILL) }},
		{"SIGTERM", 2, "", func(string) { c.end(syscall.SIGTERM) }},
		{"break watches", 3, "", func(string) { c.proxy.BreakWatches() }},
		{"drop connections", 3, "", func(string) { c.proxy.DropConnections() }},
		{"restart the API server", 1, "restart the API server", func(string) { c.RestartAPIServer() }},
		{"steal the Lease", 3, "", func(string) { c.stealLease(); c.lift = func() { c.runOutLease(); c.lift = func() {} } }},
		{"forbid depot", 2, "", func(string) { c.lift = c.proxy.Inject(proxy.Path("namespaces/depot"), proxy.As(c.stranger())).Lift }},
		{"delete depot", 1, "delete depot", func(string) { c.removeNamespace("depot") }},
		{"upgrade again", 2, "upgrade again", func(string) { c.upgrade(thirdProxy) }},
		{"delete", 1, "", c.remove},
		{"recreate", 2, "", c.recreate},
		{"redeploy", 2, "", c.redeploy},
		{"scale", 2, "", func(victim string) { c.scale(victim, 3) }},
		// With both its record and the state lost, a rollout looks like someone else's, and takes no slot.
		{"damage a record", 2, "damage the state", func(victim string) { c.damageRecord(victim, "{") }},
		{"damage the state", 2, "damage a record", func(string) { c.damageState(damagedStates[c.dice.IntN(len(damagedStates))]) }},
	}
}

func (c *chaos) strike() {
	var urn []mishap
	for _, m := range c.mishaps() {
		if !c.happened[m.notAfter] {
			urn = append(urn, slices.Repeat([]mishap{m}, m.weight)...)
		}
	}
	names := slices.Sorted(maps.Keys(c.homes))
	m := urn[c.dice.IntN(len(urn))]
	victim := names[c.dice.IntN(len(names))]
	c.T.Logf("after %d patches: %s (%s)", len(c.Patched()), m.name, victim)
	c.happened[m.name] = true
	m.do(victim)
}

// expectRecovery gives one undisturbed pass the task of finishing, once the rollouts under way have ended.
func (c *chaos) expectRecovery() {
	for _, namespace := range slices.Compact(slices.Sorted(maps.Values(c.homes))) {
		c.Settle(namespace)
	}
	if got := c.Run(); got.Outcome != contract.Converged {
		c.T.Fatalf("the pass after the faults ended as %s: %s %+v", got.Outcome, got.Message, got.Workloads)
	}
	c.expectCurrent()
	versions := 1
	patches := c.Patched()
	if c.happened["upgrade again"] {
		versions = 2
	}
	counts := map[string]int{}
	for _, name := range patches {
		counts[name]++
		if counts[name] > versions {
			c.T.Errorf("%s was restarted %d times for %d versions: %s", name, counts[name], versions, strings.Join(patches, " "))
		}
	}
}
