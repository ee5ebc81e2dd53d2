package flow

import "sync"

// workQueue runs jobs in order on a goroutine that lives while there are any.
type workQueue struct {
	mu      sync.Mutex
	jobs    []job
	running bool
}

type job struct {
	msg  *Msg
	work func()
}

func (rt *Runtime) workQueue(kind string) *workQueue {
	if rt.workQueues[kind] == nil {
		rt.workQueues[kind] = &workQueue{}
	}
	return rt.workQueues[kind]
}

func (l *workQueue) add(j job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs = append(l.jobs, j)
	if !l.running {
		l.running = true
		go l.run()
	}
}

func (l *workQueue) run() {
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
