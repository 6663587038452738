package pass_test

import (
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/memcluster"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// on does something once, just before the nth call of that name.
func (s scene) on(name string, n int, do func()) {
	s.cluster.Before = func(call string) error {
		if call == name {
			n--
			if n == 0 {
				do()
			}
		}
		return nil
	}
}

func TestAWorkloadThatIsStaleAgainIsNotRestartedTwiceInOnePass(t *testing.T) {
	onCluster(t, apps("a"), func(s scene) {
		s.on("read workloads []", 2, s.cluster.ExpireCertificates)
		s.expect(s.run(), contract.Incomplete, "a deferred time-budget")
		s.expectWrites("0s patch a")
	})
}

func TestARestartIsReportedThoughALaterRoundHadNothingToDoForIt(t *testing.T) {
	onCluster(t, apps("a"), func(s scene) {
		time.AfterFunc(90*time.Second, func() { s.upgradeTo("edge-3") })
		s.on("follow a", 2, func() { s.upgradeTo(memcluster.New) })
		s.expect(s.run(), contract.Converged, "a restarted")
		s.expectWrites("0s patch a")
	})
}

func TestAPassGoesOnOnceItHasPlannedForAnIssuerThatWasSwitchedSafely(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		next := pki.NewRoot()
		s.cluster.ChangeMesh(func(m *memcluster.Mesh) { m.Roots += next.PEM() })
		s.expect(s.run(), contract.Converged, "a restarted", "b restarted")
		s.cluster.ChangeMesh(func(m *memcluster.Mesh) {
			m.Version = "edge-3"
			m.Issuer = next.NewIssuer()
		})
		s.expect(s.run(), contract.Converged, "a restarted", "b restarted")
	})
}

func TestANewPodThatIsStillStaleSendsItsTargetBackToTheCanary(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		s.on("patch b", 1, func() { s.cluster.ChangeMesh(func(m *memcluster.Mesh) { m.Injects = memcluster.Old }) })
		s.expect(s.run(), contract.OutcomeFailed, "a restarted", "b failed still-stale")
		if proved := s.state().Canaries; len(proved) > 0 {
			s.Errorf("still verified are %+v", proved)
		}
	})
}
