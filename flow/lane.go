package flow

import "sync"

// lane runs jobs in order on a goroutine that lives while there are any.
type lane struct {
	mu      sync.Mutex
	jobs    []job
	running bool
}

type job struct {
	msg  *Msg
	work func()
}

func (rt *Runtime) lane(kind string) *lane {
	if rt.lanes[kind] == nil {
		rt.lanes[kind] = &lane{}
	}
	return rt.lanes[kind]
}

func (l *lane) add(j job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs = append(l.jobs, j)
	if !l.running {
		l.running = true
		go l.run()
	}
}

func (l *lane) run() {
	for {
		l.mu.Lock()
		jobs := l.jobs
		l.jobs, l.running = nil, len(jobs) > 0
		l.mu.Unlock()
		if len(jobs) == 0 {
			return
		}
		for i, j := range jobs {
			jobs[i] = job{}
			if j.msg.node.closed.Load() {
				continue
			}
			if err := guard(func() error { j.work(); return nil }); err != nil {
				j.msg.Done(err)
			}
		}
	}
}
