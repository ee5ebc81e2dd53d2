package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// eachGoFile parses the repository's Go files.
func eachGoFile(t *testing.T, do func(path string, file *ast.File, positions *token.FileSet)) {
	for _, path := range files(t, ".go") {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, path, read(t, path), parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		do(path, file, positions)
	}
}

// isUnder reports whether path is one of the folders, or inside one.
func isUnder(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

// layerPath gives a folder in internal/LAYER the path that it would have in LAYER, whose rules it follows.
func layerPath(path string) string {
	if rest, ok := strings.CutPrefix(path, "internal/"); ok && isUnder(rest, "flow", "node", "query", "schema", "store", "web") {
		return rest
	}
	return path
}

// layers lists what the code in a folder may import of ours, besides that folder and the mechanisms in internal/.
// The longest folder that holds a file decides.
var layers = map[string][]string{
	"internal": {},
	"schema":   {},
	"flow":     {},
	"store":    {"schema"},
	"query":    {"schema", "store"},
	"node":     {"flow", "query", "schema", "store"},
	"web":      {"flow", "query", "schema", "store"},
	"cmd":      {"examples", "flow", "node", "query", "schema", "store", "web"},

	"flow/internal/flowfile":     {"flow/internal/config", "flow/typed", "flow/value"},
	"flow/internal/admission":    {},
	"flow/internal/contextstore": {"flow/taggedjson", "flow/value"},
	"flow/internal/queuelevel":   {"flow/value"},
	"flow/internal/inbox":        {},
	"flow/value":                 {},
}

func TestImportsRunOneWay(t *testing.T) {
	eachGoFile(t, func(path string, file *ast.File, _ *token.FileSet) {
		forTests := strings.HasSuffix(path, "_test.go") || strings.HasSuffix(filepath.Dir(path), "test")
		if forTests || isUnder(path, "internal/testing", "tools", "examples") {
			return
		}
		layer := ""
		for folder := range layers {
			if isUnder(layerPath(path), folder) && len(folder) > len(layer) {
				layer = folder
			}
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			imported = layerPath(imported)
			isMechanism := isUnder(imported, "internal") && !isUnder(imported, "internal/testing")
			if ours && !isMechanism && !isUnder(imported, layer) && !isUnder(imported, layers[layer]...) {
				t.Errorf("%s imports %s", path, imported)
			}
		}
	})
}

// libraries are the packages whose names other programs may use. Only cmd uses web, and node/upload exports one
// function for it. The other packages in node only register their nodes.
var libraries = []string{"cmd/app", "flow", "flow/flowtest", "flow/typed", "flow/value", "node/upload", "query", "schema", "store", "store/pfor", "web"}

func TestOnlyLibrariesExportNames(t *testing.T) {
	eachGoFile(t, func(path string, file *ast.File, _ *token.FileSet) {
		private := strings.Contains("/"+path, "/internal/") || strings.HasSuffix(path, "_test.go") || isUnder(path, "tools", "examples")
		if private || slices.Contains(libraries, filepath.Dir(path)) {
			return
		}
		file.Decls = slices.DeleteFunc(file.Decls, func(declaration ast.Decl) bool {
			function, ok := declaration.(*ast.FuncDecl)
			return ok && function.Recv != nil
		})
		if ast.FileExports(file) {
			t.Errorf("%s exports names; put what our other packages need under a folder named internal", path)
		}
	})
}

// The header of an if or switch may declare variables. Any other statement stands on a line of its own.
func TestHeadersChangeNoState(t *testing.T) {
	eachGoFile(t, func(path string, file *ast.File, positions *token.FileSet) {
		for node := range ast.Preorder(file) {
			var header ast.Stmt
			switch s := node.(type) {
			case *ast.IfStmt:
				header = s.Init
			case *ast.SwitchStmt:
				header = s.Init
			case *ast.TypeSwitchStmt:
				header = s.Init
			}
			if assignment, ok := header.(*ast.AssignStmt); header != nil && (!ok || assignment.Tok != token.DEFINE) {
				t.Errorf("%s: put the statement in this header on a line of its own", positions.Position(header.Pos()))
			}
		}
	})
}

func TestOnlyCommandsTuneTheCollector(t *testing.T) {
	tuning := regexp.MustCompile(`debug\.(SetGCPercent|SetMemoryLimit|FreeOSMemory)|heap\.Manage\(`)
	for _, path := range files(t, ".go") {
		if !strings.HasSuffix(path, "_test.go") && !isUnder(path, "cmd", "internal/heap", "internal/testing") && tuning.MatchString(read(t, path)) {
			t.Errorf("%s changes the garbage collector of every program that imports it", path)
		}
	}
}

func TestEveryPackageSaysWhatItIsFor(t *testing.T) {
	documented := map[string]bool{}
	for _, path := range files(t, ".go") {
		if !strings.HasSuffix(path, "_test.go") {
			folder := filepath.Dir(path)
			documented[folder] = documented[folder] || regexp.MustCompile(`(?m)^// (Package|Command) `).MatchString(read(t, path))
		}
	}
	for folder, ok := range documented {
		if !ok {
			t.Errorf("%s has no package comment", folder)
		}
	}
}
