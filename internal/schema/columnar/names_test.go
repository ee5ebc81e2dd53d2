package columnar

import "testing"

func TestLetterCaseCountsOnlyInAMilliPrefix(t *testing.T) {
	for names, want := range map[[2]string]bool{
		{"P_mW", "P_MW"}: false, {"E (MWh)", "E (mWh)"}: false, {"P_mW", "p_mW"}: true, {"Temp", " TEMP"}: true, {"RoomWest", "roomwest"}: true,
	} {
		var known LooseNames
		known.Add(names[0])
		if _, got := known.Match(names[1]); got != want {
			t.Errorf("%q: got %v", names, got)
		}
	}
}
