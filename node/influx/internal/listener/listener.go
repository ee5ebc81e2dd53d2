// Package listener holds the nodes that take line protocol: over HTTP as InfluxDB does, and from messages.
package listener

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/node/influx/internal/client"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

type listenerConfig struct {
	Folder      string `flow:"folder" label:"Folder" help:"Where the buckets' folders go. Blank means the data folder itself."`
	Partition   string `flow:"partition" label:"Partition" help:"For a new dataset: month, day or hour." default:"day"`
	Timezone    string `flow:"timezone" label:"Time zone" help:"For a new dataset: the zone in which days begin. Blank means UTC."`
	SplitValue  string `flow:"splitValue" label:"Split values" help:"Fields whose type varies, or * for all: numbers stay in them, and the rest go to NAME_text."`
	Compression string `flow:"compression" label:"Compression" default:"gzip" choices:"gzip,snappy,zstd,lz4_raw,brotli,uncompressed"`
	Retain      string `flow:"retain" label:"Keep for" help:"Remove the partitions whose points are all older than this, such as 90d. Blank leaves each dataset as it is set."`
	RetainSize  string `flow:"retainSize" label:"Keep up to" help:"Remove a measurement's oldest partitions past this size, such as 20GB."`
	Downsample  string `flow:"downsample" label:"Summarize by" help:"Before a partition goes, write count, min, mean and max for each series and bucket, such as 1h."`
}

func init() {
	flow.Register(flow.Spec{
		Type: "influxdb listener", Category: "network", Outputs: 1, Strict: true,
		Help: "Takes line protocol as InfluxDB does, so that Telegraf and InfluxDB's clients write to Parquet unchanged.\n\n" +
			"It serves `POST /write`, `/api/v2/write` and `/api/v3/write_lp`, and answers once the points are in " +
			"`BUCKET/date=DAY/MEASUREMENT.parquet`, merged on `time` and `series`. A dataset that is there already keeps its own key, time column and partition. " +
			"For each measurement written it then sends a message with `filename` and `result`, as a `parquet file` node does.",
	}, newListener)
}

type listener struct {
	node     *flow.Node
	folder   string
	parser   influx.WriteParser
	names    *names
	datasets *datasets
}

func newListener(n *flow.Node, config *listenerConfig) (*listener, error) {
	options := &store.Options{Merge: true}
	options.Limits, _ = flow.Service[schema.Limits](n)
	options.Key, options.TimeColumn = []string{influx.TimeColumn, influx.SeriesColumn}, influx.TimeColumn
	for name, text := range map[string]string{
		"partition": config.Partition, "timezone": config.Timezone, "compression": config.Compression, "splitValue": config.SplitValue,
		"retain": config.Retain, "retainSize": config.RetainSize, "downsample": config.Downsample,
	} {
		if text != "" {
			if err := options.Set(name, text); err != nil {
				return nil, err
			}
		}
	}
	if err := (&store.Write{Name: "points.parquet", Options: options}).Check(); err != nil {
		return nil, err
	}
	files, _ := flow.Service[*store.Store](n)
	l := &listener{
		node: n, folder: config.Folder, parser: influx.WriteParser{Limits: options.Limits},
		names:    newNames(files),
		datasets: &datasets{store: files, options: options, turn: make(chan struct{}, 1)},
	}
	for _, api := range []api{version1, version2, version3} {
		n.Route(http.MethodPost, api.path, asInfluxDB(func(w http.ResponseWriter, r *http.Request) error { return l.serve(api, w, r) }))
	}
	routeHandshakes(n)
	return l, nil
}

// api is one version's way to write.
type api struct {
	path string
	// parameter names the bucket, which messages call noun.
	parameter, noun string
	// unit is that of times where the request names none. If it is 0, each time's size tells its unit.
	unit time.Duration
}

var (
	version1 = api{"/write", "db", "database", time.Nanosecond}
	version2 = api{"/api/v2/write", "bucket", "bucket", time.Nanosecond}
	version3 = api{"/api/v3/write_lp", "db", "database", 0}
)

// request is a write whose parameters have been read.
type request struct {
	folder   string
	body     []byte
	unit     time.Duration
	received time.Time
	// whole says that nothing may be stored unless all can be.
	whole bool
}

func (l *listener) serve(api api, w http.ResponseWriter, r *http.Request) error {
	asked, err := l.read(api, r)
	if err != nil {
		return err
	}
	var result report
	if asked.whole {
		result = l.each(r.Context(), asked, checker())
		result.written = 0
	}
	if result.err(api, asked.whole) == nil {
		result = l.each(r.Context(), asked, l.store)
	}
	if err := result.err(api, asked.whole); err != nil {
		l.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: err.Error()})
		return err
	}
	l.node.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: fmt.Sprintf("%d points", result.written)})
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (l *listener) read(api api, r *http.Request) (asked request, err error) {
	parameters := r.URL.Query()
	bucket, policy, _ := strings.Cut(parameters.Get(api.parameter), "/")
	if bucket == "" {
		return asked, httpio.Errorf(http.StatusBadRequest, "%s is required", api.noun)
	}
	asked.unit, asked.received = api.unit, time.Now()
	if precision := parameters.Get("precision"); precision != "" && precision != "auto" {
		asked.unit, err = influx.ParsePrecision(precision)
		if err != nil {
			return asked, httpio.Errorf(http.StatusBadRequest, "%v", err)
		}
	}
	if partial := parameters.Get("accept_partial"); api == version3 && partial != "" {
		accepted, err := strconv.ParseBool(partial)
		if err != nil {
			return asked, httpio.Errorf(http.StatusBadRequest, "accept_partial must be true or false")
		}
		asked.whole = !accepted
	}
	asked.folder = l.names.choose(l.folder, bucket, "")
	if policy := cmp.Or(policy, parameters.Get("rp")); policy != "" && policy != client.DefaultPolicy {
		asked.folder = l.names.choose(asked.folder, policy, "")
	}
	asked.body, err = httpio.ReadBody(r)
	return asked, err
}

// each parses a body piece by piece, and hands each piece's writes to do. It stops at a fault of storage.
func (l *listener) each(ctx context.Context, asked request, do func(context.Context, []*write, *report)) (result report) {
	for piece, err := range l.parser.Parse(asked.body, asked.unit, asked.received) {
		if err != nil {
			result.failure = err
			break
		}
		result.addBadLines(piece)
		writes := make([]*write, len(piece.Measurements))
		for i, m := range piece.Measurements {
			writes[i] = &write{Measurement: m, name: l.names.choose(asked.folder, m.Name, ".parquet"), points: m.Rows.Len(), received: asked.received}
		}
		release := l.datasets.fit(ctx, writes)
		do(ctx, writes, &result)
		release()
		if result.failure != nil {
			break
		}
	}
	return result
}

// store stores what it can, as InfluxDB 1 does.
func (l *listener) store(ctx context.Context, writes []*write, result *report) {
	done := make(chan *write, len(writes))
	for _, w := range writes {
		l.datasets.submit(w, func() { done <- w })
	}
	for range writes {
		w := <-done
		result.add(w)
		if w.err == nil && len(w.result.Files) > 0 && len(l.node.Wired(0)) > 0 {
			m := value.NewObject("topic", w.Name)
			node.ReportWrite(m, w.name, w.result)
			_, _ = l.node.Emit(ctx, flow.Arrival{Properties: m}) // the points are stored whatever becomes of the news
		}
	}
}

// checker returns a step that finds the points which store would refuse, and stores nothing.
func checker() func(context.Context, []*write, *report) {
	fields := map[string][]schema.Field{}
	return func(_ context.Context, writes []*write, result *report) {
		for _, w := range writes {
			if known, ok := fields[w.name]; ok {
				w.stored = known
			}
			fields[w.name] = w.check()
			result.add(w)
		}
	}
}
