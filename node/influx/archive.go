package influx

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/schema/influx"
)

type archiveConfig struct {
	Server          string `flow:"influxdb,required,config=influxdb" label:"Server"`
	Query           string `flow:"query,required,code=text" label:"Query" help:"$start and $stop are replaced by the times of each slice."`
	Every           string `flow:"every" label:"Every" help:"The time between runs." default:"30m"`
	Lookback        string `flow:"lookback" label:"Lookback" help:"How late a point may reach InfluxDB and still be archived." default:"1h"`
	From            string `flow:"from" label:"From" help:"An RFC 3339 time at which the first run starts. Blank means one lookback ago."`
	Slice           string `flow:"slice" label:"Slice" help:"The longest span of one query. Dense data gets shorter ones." default:"24h"`
	Org             string `flow:"org" label:"Organization" help:"For 2.0."`
	RetentionPolicy string `flow:"retentionPolicy" label:"Retention policy" help:"For InfluxQL."`
	Language        string `flow:"language" label:"Language" help:"auto is that of the server's version." default:"auto" choices:"auto,influxql,flux,sql"`
}

func init() {
	flow.Register(flow.Spec{
		Type: "influxdb archive", Category: "storage", Outputs: 1, Strict: true,
		Help: "Copies InfluxDB slice by slice, at start and then at each interval, with no gaps.\n\n" +
			"Each message has an array of rows as `payload`, and its slice's times as `start` and `stop`. " +
			"Runs overlap by the lookback, so give the `parquet file` node a key. " +
			"A checkpoint moves once a slice has been read to its end and stored, and the next run starts there, however long the outage.",
	}, newArchive)
}

type archive struct {
	node                   *flow.Node
	client                 *client
	query                  query
	template               template
	shape                  influx.Shape
	every, lookback, slice time.Duration
	from                   time.Time
	pressed                chan struct{}

	// span is the length of the next slice, which follows the density of the data.
	span time.Duration
}

func newArchive(n *flow.Node, config *archiveConfig) (a *archive, err error) {
	a = &archive{node: n, shape: influx.Shape{Pivot: true, Tidy: true}, pressed: make(chan struct{}, 1)}
	if a.client, err = flow.Config[*client](n, config.Server); err != nil {
		return nil, err
	}
	a.query = query{language: config.Language, org: config.Org, retentionPolicy: config.RetentionPolicy, epoch: "ns"}
	if config.Language == "auto" {
		a.query.language = a.client.language()
	}
	if a.template, err = parseTemplate(config.Query, a.query.language); err != nil {
		return nil, fmt.Errorf(`property "query": %w`, err)
	}
	if a.template.manyMeasurements {
		a.shape.Keep = []string{influx.FluxMeasurement}
	}
	return a, a.readTimes(config)
}

func (a *archive) readTimes(config *archiveConfig) (err error) {
	for _, d := range []struct {
		name, text string
		least      time.Duration
		into       *time.Duration
	}{
		{"every", cmp.Or(config.Every, "30m"), time.Millisecond, &a.every},
		{"lookback", cmp.Or(config.Lookback, "1h"), 0, &a.lookback},
		{"slice", cmp.Or(config.Slice, "24h"), time.Millisecond, &a.slice},
	} {
		if *d.into, err = time.ParseDuration(d.text); err != nil || *d.into < d.least {
			return fmt.Errorf("property %q: %q is not a duration of at least %s, such as 90s, 30m or 24h", d.name, d.text, d.least)
		}
	}
	a.span = min(a.slice, time.Hour)
	if config.From != "" {
		if a.from, err = time.Parse(time.RFC3339Nano, config.From); err != nil || !isInfluxTime(a.from) {
			return fmt.Errorf(`property "from": %q is not a time between 1678 and 2262, such as 2026-07-01T00:00:00Z`, config.From)
		}
	}
	return nil
}

// Check reports what would leave gaps.
func (a *archive) Check() {
	if a.template.isLimited() {
		a.node.Warn("its query has a limit, so the points of a slice past that limit are never archived")
	}
	if !a.node.LeadsToFile() {
		a.node.Warn("its rows reach no node that stores them")
	}
}

// Press starts a run now, or as soon as the present one ends.
func (a *archive) Press() error {
	select {
	case a.pressed <- struct{}{}:
	default:
	}
	return nil
}

// Run archives until ctx ends. One run follows another, so they never overlap.
func (a *archive) Run(ctx context.Context) {
	retry := backoff.NewExponentialBackOff()
	retry.Multiplier, retry.MaxInterval = 2, min(5*min(max(a.every, time.Second), time.Minute), time.Minute)
	for {
		began := time.Now()
		err := a.runOnce(ctx)
		pause := a.every - time.Since(began)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			pause = retry.NextBackOff()
			a.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: err.Error()})
			a.node.Report(value.NewObject(), fmt.Errorf("%w; trying again in %s", err, pause.Round(100*time.Millisecond)))
		default:
			retry.Reset()
		}
		select {
		case <-ctx.Done():
			return
		case <-a.pressed:
		case <-time.After(pause):
		}
	}
}

func (a *archive) runOnce(ctx context.Context) error {
	now := time.Now().Round(0)
	file, err := a.openCheckpoint(now)
	if err != nil {
		return err
	}
	r := run{archive: a, file: file, settled: now.Add(-a.lookback), stop: a.template.align(now)}
	// The checkpoint is later than settled only if the lookback has grown or the clock was set back.
	r.start = a.template.align(latest(file.From, earliest(file.Through, r.settled)))
	return r.do(ctx)
}

// openCheckpoint loads the checkpoint, or saves a first one before anything is asked of InfluxDB,
// so that an outage at the very start leaves no gap either.
func (a *archive) openCheckpoint(now time.Time) (*checkpointFile, error) {
	dir, fsys := a.node.StateDir()
	file := &checkpointFile{fsys: fsys, path: filepath.Join(dir, "archive", url.QueryEscape(a.node.ID())+".json")}
	if err := file.load(); err != nil {
		return nil, err
	}
	job := a.job()
	switch {
	case file.Version == 0:
	case !a.from.IsZero() && (file.Job != job || a.from.Before(file.From)):
		a.node.Logf(slog.LevelInfo, `the query or "from" has changed: archiving again from %s`, timeText(a.from))
	default:
		file.From = latest(file.From, a.from)
		return file, nil
	}
	from := a.from
	if from.IsZero() {
		from = now.Add(-a.lookback)
	}
	return file, file.save(checkpoint{Job: job, From: from.UTC(), Through: from.UTC()})
}

// job identifies what is archived. A mistyped measurement gives empty slices, and an unwired node stores
// nothing, so the checkpoint of one job must not count for the next.
func (a *archive) job() string {
	what := fmt.Sprint(strings.Fields(a.template.text), a.client.database, a.query.org, a.query.retentionPolicy, a.node.LeadsToFile())
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(what)))
}

// Unpack sends on a batch that had to wait in the inbox.
func (a *archive) Unpack(m *flow.Msg, data []byte) error {
	b, err := unpackBatch(data)
	if err != nil {
		return err
	}
	m.Object = a.message(b)
	a.node.Send(m)
	return nil
}

func (a *archive) message(b batch) *value.Object {
	return value.NewObject("payload", payload{result: b.rows, shape: a.shape}, "start", timeText(b.start), "stop", timeText(b.stop))
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
