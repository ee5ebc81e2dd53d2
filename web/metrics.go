package web

import (
	"cmp"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// NewMetrics returns the registry for [Parts.Metrics], and the function that [store.Config.OnCommit] takes.
func NewMetrics() (registry *prometheus.Registry, onCommit func(time.Duration)) {
	commits := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "parqflow_commit_seconds", Help: "Time to merge, sync and publish one commit.",
		Buckets: prometheus.ExponentialBuckets(0.001, 2, 16),
	})
	registry = prometheus.NewRegistry()
	registry.MustRegister(commits)
	return registry, func(d time.Duration) { commits.Observe(d.Seconds()) }
}

func (s *Server) metrics() http.Handler {
	return promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, DisableCompression: true})
}

func (s *Server) collectors() []prometheus.Collector {
	return []prometheus.Collector{
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), figures{s},
	}
}

// figures reads the store's and the runtime's own counters at each scrape, so that the data's path pays nothing for them.
type figures struct{ *Server }

// Describe sends nothing, which makes the collector unchecked and spares the start a first scrape.
func (figures) Describe(chan<- *prometheus.Desc) {}

// sink takes one figure. Labels come as name, value, name, value.
type sink func(name, help string, value float64, labels ...string)

func sinkOf(out chan<- prometheus.Metric, kind prometheus.ValueType) sink {
	return func(name, help string, value float64, labels ...string) {
		fixed := prometheus.Labels{}
		for i := 0; i < len(labels); i += 2 {
			fixed[labels[i]] = labels[i+1]
		}
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc("parqflow_"+name, help, nil, fixed), kind, value); err == nil {
			out <- metric
		}
	}
}

func (f figures) Collect(out chan<- prometheus.Metric) {
	counter, gauge := sinkOf(out, prometheus.CounterValue), sinkOf(out, prometheus.GaugeValue)
	stats, backlog := f.Store.Stats(), f.Runtime.Backlog()
	for outcome, rows := range map[string]int64{
		"inserted": stats.Inserted, "replaced": stats.Replaced, "unchanged": stats.Unchanged, "skipped": stats.Skipped,
	} {
		counter("rows_total", "Rows by what became of them.", float64(rows), "outcome", outcome)
	}
	counter("commits_total", "Commits to files.", float64(stats.Commits))
	counter("write_failures_total", "Writes that failed.", float64(stats.Failures))
	counter("written_bytes_total", "Bytes written to Parquet files.", float64(stats.BytesWritten))
	counter("messages_set_aside_total", "Whole messages that could not be used.", float64(backlog.SetAside))
	if count, err := f.Store.Rejections().Count(); err == nil {
		gauge("rejected", "Rows and messages that are set aside now.", float64(count))
	}
	gauge("rejected_dropped", "Rejected rows that were lost to their share of the disk, until their cause is discarded.", float64(f.Store.Rejections().Dropped()))
	gauge("backlog_messages", "Acknowledged messages in the inbox that are not through yet.", float64(backlog.Entries))
	gauge("backlog_bytes", "Size of the inbox on disk.", float64(backlog.Bytes))
	gauge("messages_in_flight", "Messages in the flows whose outcome is open.", float64(backlog.InFlight))
	gauge("queued_bytes", "Rows in memory that wait for a commit.", float64(stats.QueuedBytes))
	gauge("oldest_unpublished_seconds", "Age of the oldest row that is in no file yet.", f.oldestUnpublished().Seconds())
	healthy := 1.0
	if f.health() != nil {
		healthy = 0
	}
	gauge("healthy", "1 unless writes are failing.", healthy)
	if disk, err := f.Store.Disk(); err == nil {
		gauge("disk_free_bytes", "Room for data on the data folder's disk.", float64(disk.Free))
		gauge("disk_total_bytes", "Size of that disk.", float64(disk.Total))
		gauge("disk_days_left", "Days until it is full at the present rate, up to 3650. NaN until the rate is known.", *cmp.Or(disk.DaysLeft, new(math.NaN())))
	}
	for _, node := range f.Runtime.Stats() {
		for event, n := range map[string]uint64{"received": node.Received, "sent": node.Sent, "failed": node.Failed} {
			counter("node_messages_total", "Messages at each node.", float64(n), "node", node.ID, "type", node.Type, "event", event)
		}
	}
}

func (s *Server) oldestUnpublished() (age time.Duration) {
	for _, oldest := range []time.Time{s.Store.Stats().Oldest, s.Runtime.Backlog().Oldest} {
		if !oldest.IsZero() {
			age = max(age, time.Since(oldest))
		}
	}
	return age
}
