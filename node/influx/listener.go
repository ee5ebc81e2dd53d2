package influx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/node"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/schema/influx"
	"github.com/parqflow/parqflow/store"
)

type listenerConfig struct {
	Folder      string `flow:"folder" label:"Folder" help:"Where the buckets' folders go. Blank means the data folder itself."`
	Partition   string `flow:"partition" label:"Partition" help:"month, day or hour." default:"day"`
	Timezone    string `flow:"timezone" label:"Time zone" help:"The zone in which days begin. Blank means UTC."`
	Compression string `flow:"compression" label:"Compression" default:"gzip" choices:"gzip,snappy,zstd,lz4_raw,brotli,uncompressed"`
}

func init() {
	flow.Register(flow.Spec{
		Type: "influxdb listener", Category: "network", Outputs: 1, Strict: true,
		Help: "Takes line protocol as InfluxDB does, so that Telegraf and InfluxDB's clients write to Parquet unchanged.\n\n" +
			"It serves `POST /write`, `/api/v2/write` and `/api/v3/write_lp`, and answers once the points are in " +
			"`BUCKET/date=DAY/MEASUREMENT.parquet`, merged on `time` and `series`. " +
			"For each measurement written it then sends a message with `filename` and `result`, as a `parquet file` node does.",
	}, newListener)
}

type listener struct {
	node    *flow.Node
	store   *store.Store
	folder  string
	options *store.Options
	parser  influx.WriteParser
}

func newListener(n *flow.Node, config *listenerConfig) (*listener, error) {
	l := &listener{node: n, folder: config.Folder, options: &store.Options{Merge: true}}
	l.store, _ = flow.Service[*store.Store](n)
	l.options.Limits, _ = flow.Service[schema.Limits](n)
	l.parser.Limits = l.options.Limits
	l.options.Key, l.options.TimeColumn = []string{influx.TimeColumn, influx.SeriesColumn}, influx.TimeColumn
	for name, text := range map[string]string{"partition": config.Partition, "timezone": config.Timezone, "compression": config.Compression} {
		if text != "" {
			if err := l.options.Set(name, text); err != nil {
				return nil, err
			}
		}
	}
	n.Route(http.MethodPost, "/write", l.endpoint("db", "database", time.Nanosecond))
	n.Route(http.MethodPost, "/api/v2/write", l.endpoint("bucket", "bucket", time.Nanosecond))
	n.Route(http.MethodPost, "/api/v3/write_lp", l.endpoint("db", "database", 0))
	routeHandshakes(n)
	return l, nil
}

// endpoint serves writes whose bucket is in the given parameter. A unit of 0 is told from each time's size.
func (l *listener) endpoint(parameter, noun string, defaultUnit time.Duration) http.Handler {
	return asInfluxDB(func(w http.ResponseWriter, r *http.Request) error {
		asked := r.URL.Query()
		if asked.Get(parameter) == "" {
			return httpio.Errorf(http.StatusBadRequest, "%s is required", noun)
		}
		unit := defaultUnit
		if precision := asked.Get("precision"); precision != "" && precision != "auto" {
			var err error
			if unit, err = precisionNamed(precision); err != nil {
				return httpio.Errorf(http.StatusBadRequest, "%v", err)
			}
		}
		bucket, policy, _ := strings.Cut(asked.Get(parameter), "/")
		folder := path.Join(l.folder, store.Escape(bucket))
		if policy = cmp.Or(policy, asked.Get("rp")); policy != "" && policy != defaultPolicy {
			folder = path.Join(folder, store.Escape(policy))
		}
		if err := l.take(r, folder, unit); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	})
}

// take stores what it can of a request's points, as InfluxDB 1 does.
func (l *listener) take(r *http.Request, folder string, unit time.Duration) error {
	body, err := httpio.ReadBody(r)
	if err != nil {
		return err
	}
	var report writeReport
	now := time.Now()
	for write, err := range l.parser.Parse(body, unit, now) {
		if err != nil {
			return err
		}
		if l.write(r.Context(), write, folder, now, &report); report.failure != nil {
			break
		}
	}
	l.show(report)
	return report.err(r.URL.Path == "/api/v2/write")
}

func (l *listener) write(ctx context.Context, write *influx.Write, folder string, received time.Time, report *writeReport) {
	report.dropped += write.BadLines
	for _, bad := range write.Errors {
		report.explain(bad.Error())
	}
	outcomes := make(chan outcome, len(write.Measurements))
	for _, m := range write.Measurements {
		measurement, name, rows := m.Name, path.Join(folder, store.Escape(m.Name)+".parquet"), m.Rows.Len()
		l.store.Submit(store.Write{Name: name, Source: m.Rows.Source(), Options: l.options, Received: received},
			func(result store.Result, err error) { outcomes <- outcome{measurement, name, rows, result, err} })
	}
	for range write.Measurements {
		o := <-outcomes
		report.add(o)
		l.announce(ctx, o)
	}
}

// outcome is how the write of one measurement ended.
type outcome struct {
	measurement, filename string
	rows                  int
	result                store.Result
	err                   error
}

func (l *listener) announce(ctx context.Context, o outcome) {
	if o.err == nil && len(l.node.Wired(0)) > 0 {
		m := value.NewObject("topic", o.measurement)
		node.ReportWrite(m, o.filename, o.result)
		_, _ = l.node.Emit(ctx, flow.Arrival{Properties: m}) // the points are stored whatever becomes of the news
	}
}

func (l *listener) show(report writeReport) {
	status := flow.Status{Fill: "green", Shape: "dot", Text: fmt.Sprintf("%d points", report.written)}
	if err := report.err(false); err != nil {
		status = flow.Status{Fill: "red", Shape: "ring", Text: err.Error()}
	}
	l.node.SetStatus(status)
}

// writeReport sums up a request.
type writeReport struct {
	written, dropped int
	reasons          []string
	// conflict is set when points were parsed but did not fit their columns.
	conflict bool
	// failure is a fault of storage. The client will send everything again, which is harmless.
	failure error
}

func (w *writeReport) add(o outcome) {
	var reason string
	switch {
	case o.err == nil && o.result.RowsSkipped == 0:
		w.written += o.rows
		return
	case o.err == nil:
		w.written, w.dropped = w.written+o.result.RowsWritten, w.dropped+o.result.RowsSkipped
		reason = fmt.Sprintf("field type conflict on measurement %q: %s", o.measurement, strings.Join(o.result.Warnings[:min(3, len(o.result.Warnings))], "; "))
	case errors.Is(o.err, store.ErrSetAside):
		w.dropped += o.rows
		reason = fmt.Sprintf("field type conflict on measurement %q: %v", o.measurement, o.err)
	case store.IsPermanent(o.err):
		w.dropped += o.rows
		reason = o.err.Error()
	default:
		w.failure = cmp.Or(w.failure, o.err)
		return
	}
	w.conflict = true
	w.explain(reason)
}

func (w *writeReport) explain(reason string) {
	const mostReasons = 12
	if len(w.reasons) < mostReasons {
		w.reasons = append(w.reasons, reason)
	}
}

// err has the words and statuses by which clients tell a write that must not be sent again.
func (w writeReport) err(version2 bool) error {
	reasons := strings.Join(w.reasons, "\n")
	switch {
	case w.failure != nil || w.dropped == 0:
		return w.failure
	case w.written == 0 && !w.conflict:
		return httpio.Errorf(http.StatusBadRequest, "%s", reasons)
	case w.conflict && version2:
		return httpio.Errorf(http.StatusUnprocessableEntity, "partial write: %s dropped=%d", reasons, w.dropped)
	}
	return httpio.Errorf(http.StatusBadRequest, "partial write: %s dropped=%d", reasons, w.dropped)
}
