package flow_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
)

// journal records the steps of "lively" nodes and their connections.
type journal struct {
	sync.Mutex
	steps []string
}

func (j *journal) add(step string) {
	j.Lock()
	defer j.Unlock()
	j.steps = append(j.steps, step)
}

func (j *journal) take() string {
	j.Lock()
	defer j.Unlock()
	steps := strings.Join(j.steps, ", ")
	j.steps = nil
	return steps
}

type accountConfig struct {
	Host     string `flow:"host,required"`
	User     string `flow:"user,credential"`
	Password string `flow:"password,secret"`
}

type account struct {
	*accountConfig
	node    *flow.Node
	journal *journal
}

type closer func() error

func (c closer) Close() error { return c() }

func (a *account) Start() error {
	_, err := flow.Keep(a.node, a.Host, func() (closer, error) {
		if a.Host == "nowhere" {
			return nil, errors.New("no route")
		}
		a.journal.add("connect " + a.Host)
		return func() error { a.journal.add("disconnect " + a.Host); return nil }, nil
	})
	return err
}

type lively struct{ account *account }

func (l lively) Start() error { l.account.journal.add("start"); return nil }
func (l lively) Close() error { l.account.journal.add("close"); return nil }
func (l lively) Press() error { return errors.New(l.account.User + ":" + l.account.Password) }
func (l lively) Run(ctx context.Context) {
	<-ctx.Done()
	l.account.journal.add("cancelled")
}

func init() {
	flow.Register(flow.Spec{Type: "account", Category: flow.CategoryConfig}, func(n *flow.Node, c *accountConfig) (*account, error) {
		j, ok := flow.Service[*journal](n)
		if !ok {
			j = &journal{}
		}
		return &account{c, n, j}, nil
	})
	register("lively", func(n *flow.Node, c *struct {
		Account string `flow:"account,config=account"`
	}) (lively, error) {
		a, err := flow.Config[*account](n, c.Account)
		return lively{a}, err
	})
}

func withAccount(properties string) string {
	return `[{"id":"n","type":"lively","account":"c"},{"id":"c","type":"account",` + properties + `}]`
}

func TestLifecycleKeepsConnectionsAcrossDeploys(t *testing.T) {
	j := &journal{}
	f := flowtest.Start(t, withAccount(`"host":"a"`), j)
	steps := []struct {
		act  func()
		want string
	}{
		{func() {}, "connect a, start"},
		{func() { f.Redeploy(withAccount(`"host":"a"`)) }, "cancelled, close, start"},
		{func() { f.Redeploy(withAccount(`"host":"b"`)) }, "cancelled, close, connect b, start, disconnect a"},
		{func() { f.Redeploy(withAccount(`"host":"nowhere"`)) }, "cancelled, close, start, disconnect b"},
		{func() { f.Redeploy(withAccount(`"host":"a"`)); f.Stop() }, "cancelled, close, connect a, start, cancelled, close, disconnect a"},
	}
	for _, step := range steps {
		step.act()
		if got := j.take(); got != step.want {
			t.Fatalf("got %q, want %q", got, step.want)
		}
	}
}

func TestBadOrStaleDeployLeavesTheOldFlowsRunning(t *testing.T) {
	f := flowtest.Start(t, chain(`"type":"gather","count":2`, `"type":"test out"`))
	f.Emit("in", payload(1))
	for _, bad := range []string{``, `[{`, `{}`, chain(`"type":"gather"`)} {
		_, err := f.Deploy([]byte(bad), "")
		if _, refused := errors.AsType[*flow.RefusedError](err); !refused {
			t.Fatalf("deploying %q: %v", bad, err)
		}
	}
	if _, err := f.Deploy([]byte(`[]`), "older"); !errors.Is(err, flow.ErrConflict) {
		t.Fatalf("got %v", err)
	}
	f.Emit("in", payload(2))
	f.Expect("out", `{"payload":[1,2]}`)
}

func TestStopReleasesAChainOfHolders(t *testing.T) {
	f := flowtest.Start(t, chain(`"type":"gather","count":9`, `"type":"gather","count":9`, `"type":"test out","stores":true`))
	source := f.Node("in")
	f.Accept("in", payload(1))
	f.Stop()
	f.Expect("out", `{"payload":[[1]]}`)
	_, emitErr := source.Emit(t.Context(), flow.Arrival{Properties: payload(2)})
	acceptErr := source.Accept(t.Context(), flow.Delivery{}, nil)
	if f.Backlog().Entries != 0 || !errors.Is(emitErr, flow.ErrStopped) || !errors.Is(acceptErr, flow.ErrStopped) {
		t.Fatalf("backlog %+v; afterwards %v and %v", f.Backlog(), emitErr, acceptErr)
	}
}

func TestRedeployUnderLoadDeliversEachMessageOnce(t *testing.T) {
	flows := chain(`"type":"gather","count":7`, `"type":"test out","stores":true`)
	f := flowtest.Start(t, flows)
	source := f.Node("in")
	const each = 300
	var senders sync.WaitGroup
	senders.Go(func() {
		for i := range each {
			f.Accept("in", payload(i))
		}
	})
	senders.Go(func() {
		for i := range each {
			if _, err := source.Emit(t.Context(), flow.Arrival{Properties: payload(each + i)}); err != nil {
				t.Error(err)
			}
		}
	})
	for range 15 {
		f.Redeploy(flows)
	}
	senders.Wait()
	f.Stop()
	var rows []int64
	for _, m := range f.Take("out") {
		for _, row := range m.Payload().([]any) {
			rows = append(rows, row.(int64))
		}
	}
	slices.Sort(rows)
	if len(rows) != 2*each || len(slices.Compact(rows)) != 2*each {
		t.Fatalf("%d rows arrived", len(rows))
	}
}

func TestWhatDoesNotDrainIsReplayedInTheNewFlows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := impatient(t, chain(`"type":"changed"`, heldFile), flow.Options{})
		f.Accept("in", payload(1))
		stale := f.Next("out")
		f.Redeploy(chain(`"type":"changed"`, heldFile))
		stale.Done(nil)
		f.Expect("out", payload(1)).Done(nil)
		wantBacklog(f, 0)

		f.Redeploy(chain(heldFile))
		ticket := f.Emit("in", payload(2))
		f.Redeploy(`[]`)
		if err := f.Wait(ticket); !errors.Is(err, flow.ErrStopped) {
			t.Fatalf("the waiting source got %v", err)
		}
	})
}

func TestSavingTheFileDeploysIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "flows.json")
	f := flowtest.StartWith(t, `[]`, flow.Options{File: path})
	ctx, cancel := context.WithCancel(t.Context())
	var following sync.WaitGroup
	following.Go(func() { f.Follow(ctx) })
	defer following.Wait()
	defer cancel()

	must(t, os.WriteFile(path, []byte(`[{"id":"half`), 0o666))
	must(t, os.WriteFile(path+".new", []byte(`[{"id":"renamed","type":"pass"}]`), 0o666))
	must(t, os.Rename(path+".new", path))
	f.Eventually("the renamed file to run", func() bool { return f.Node("renamed") != nil })
	must(t, os.WriteFile(path, []byte(`[{"id":"written","type":"pass"}]`), 0o666))
	f.Eventually("the rewritten file to run", func() bool { return f.Node("written") != nil })
}

func TestDeployDoesNotOverwriteAFileThatWasJustSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "flows.json")
	f := flowtest.StartWith(t, `[]`, flow.Options{File: path})
	flows, rev := f.Export()
	must(t, os.WriteFile(path, []byte(`[{"id":"newer","type":"pass"}]`), 0o666))
	if _, err := f.Deploy(flows, rev); !errors.Is(err, flow.ErrConflict) || f.Node("newer") == nil {
		t.Fatalf("got %v", err)
	}
}

func TestSecretsAreMaskedInExportsAndKeptByDeploys(t *testing.T) {
	path := filepath.Join(t.TempDir(), "flows.json")
	f := flowtest.StartWith(t, `[{"id":"n","type":"lively","account":"c","future":{"kept":true}},
		{"id":"c","type":"account","host":"a","credentials":{"user":"ann","password":"hush1"}},
		{"id":"c2","type":"account","host":"a","password":"hush2"},{"id":"c3","type":"account","host":"a","password":"${FROM_ENV}"},
		{"id":"t","type":"tab","env":[{"name":"KEY","type":"cred","value":"hush3"}]},
		{"id":"u","type":"unheard of","apiKey":"hush4","credentials":{"any":"hush5"}}]`, flow.Options{File: path})
	exported, rev := f.Export()
	if text := string(exported); strings.Contains(text, "hush") || !strings.Contains(text, "ann") || !strings.Contains(text, "${FROM_ENV}") {
		t.Fatalf("exported %s", text)
	}
	_, err := f.Deploy(exported, rev)
	must(t, err)
	wantError(t, f.Press("n"), "ann:hush1")
	saved, err := os.ReadFile(path)
	must(t, err)
	if text := string(saved); strings.Count(text, "hush") != 5 || !strings.Contains(text, "future") {
		t.Fatalf("saved %s", text)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the new file has mode %v", info.Mode())
	}
	f.Redeploy(withAccount(`"host":"b"`))
	wantError(t, f.Press("n"), "ann:hush1")
}

func TestCredentialsFileOfNodeRED(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "flows.json")
	flows := withAccount(`"host":"a"`)
	must(t, os.WriteFile(filepath.Join(dir, "flows_cred.json"), []byte(`{"$":"ab281e06c3964e8b33a9007f41a7fe03ILPWstns7e77yWa8Kg/HD5EJbJJgR2hZSVgaBYC8FYSx2yV4iAU="}`), 0o666))
	if report := flow.CheckFile([]byte(flows), path); report.Count(flow.SeverityRisk) != 1 {
		t.Fatalf("without the secret: %v", report.Findings)
	}
	must(t, os.WriteFile(filepath.Join(dir, ".config.runtime.json"), []byte(`{"_credentialSecret":"plant"}`), 0o666))
	wantError(t, flowtest.StartWith(t, flows, flow.Options{File: path}).Press("n"), "ann:hush")
}
