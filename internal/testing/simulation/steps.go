package simulation

import (
	"net/http"
	"time"
)

// step is a kind of thing that happens while the server runs.
type step struct {
	weight int
	// needed, if it is set, says which runs must have it. Others have it by chance.
	needed func(*plan) bool
	take   func(*simulation)
}

// steps are the operations and the faults.
var steps = []*step{
	{weight: 10, needed: func(*plan) bool { return true }, take: (*simulation).send},
	{weight: 3, take: (*simulation).appendByCommand},
	{weight: 2, take: (*simulation).read},
	{weight: 3, needed: (*plan).setsAside, take: (*simulation).retry},
	{weight: 1, take: (*simulation).discard},
	{weight: 2, take: (*simulation).delete},
	{weight: 1, take: (*simulation).alter},
	{weight: 1, take: func(s *simulation) { s.settle() }},
	{weight: 1, needed: func(p *plan) bool { return p.mistaken }, take: (*simulation).deploy},
	{weight: 1, take: func(s *simulation) { s.ending.Store(true) }},
	{weight: 2, take: (*simulation).kill},
	{weight: 2, take: (*simulation).cutPower},
	{weight: 2, take: (*simulation).blockOrMendDisk},
	{weight: 2, take: (*simulation).damageOrMendFile},
}

func (s *simulation) step() { pick(s, s.steps...).take(s) }

// pause decides what lies between two steps: nothing, a few calls to the disk, all that takes no time, or some time.
func (s *simulation) pause() {
	switch s.dice.IntN(8) {
	case 0:
	case 1:
		s.waitFor(s.machine.afterCalls(s.dice.IntN(12)), 700*time.Millisecond)
	case 2, 3, 4:
		s.wait(time.Microsecond)
	default:
		s.wait(time.Duration(s.dice.IntN(pick(s, 200, 700, 2500))) * time.Millisecond)
	}
}

// deploy deploys while the steps go on. It may give a route other stages that hold messages just as long.
func (s *simulation) deploy() {
	if s.deploying.Swap(true) {
		return
	}
	if r := pick(s, s.routes...); len(r.stages) > 0 && !r.has(holdsInContext) {
		if next := (route{stages: s.drawStages()}); next.holding() == r.holding() && next.mayFail() == r.mayFail() && next.joins() == r.joins() {
			r.stages = next.stages
			s.note("now %v", r)
		}
	}
	s.mistaken, s.revised = s.mistaken && s.oneIn(4), true
	s.note("deploy, with a mistake: %t", s.mistaken)
	if s.model.isRetrying() {
		s.model.rerun(true) // the retry may meet the new flows
	}
	flows := s.encodeFlows(s.lake())
	s.background(func() {
		defer s.deploying.Store(false)
		status, reply := s.product.request(http.MethodPost, "/flows", flows)
		s.note("    deployed")
		if s.troubled.Load() {
			s.model.crash() // what could not be written is replayed
		} else if status != http.StatusOK && !s.server.isDead() {
			s.fail(differs("refused", "the deploy: %s", reply))
		}
	})
}

func (s *simulation) deployNow() {
	s.deploy()
	s.until(time.Minute, func() bool { return !s.deploying.Load() })
}
