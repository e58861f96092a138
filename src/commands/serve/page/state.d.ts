// What the server sends and takes. `state.rs` and `workbench.rs` say what each field means.

export interface Reply {
  state: State | null;
  progress: Record<string, number | undefined>;
  refusal: string | null;
}

export interface State {
  version: number;
  path: string;
  text: string;
  patch: string | null;
  isUtf8: boolean;
  canUndo: boolean;
  canRedo: boolean;
  newsOfFile: string | null;
  mistake: { text: string; line: number | null } | null;
  designs: string[];
  controls: Group[] | null;
  panes: Record<string, Pane | undefined>;
  timelines: Timeline[] | null;
}

export interface Group {
  section: string;
  title: string;
  controls: Control[];
}

export interface Control {
  key: string;
  label: string;
  value: string;
  placeholder: string;
  isNumber: boolean;
  choices: string[];
}

export type Status =
  | "running"
  | "provisional"
  | "trying_fixes"
  | "done"
  | "stopped"
  | "stopped_provisional"
  | "outdated"
  | "failed";

export interface Pane {
  status: Status;
  error: string | null;
  parts: Record<string, string | undefined> | null;
  commandLine: string | null;
  hasReport: boolean;
}

export interface Timeline {
  title: string;
  isLogarithmic: boolean;
  isTime: boolean;
  durationMs: number;
  lines: { design: string; colour: string; isBefore: boolean; points: [number, number | null][] }[];
}

export type Action =
  | { kind: "type"; base: string; text: string }
  | { kind: "turn"; design: string | null; key: string; value: string }
  | { kind: "apply"; set: string[] }
  | { kind: "undo" | "redo" | "revert" | "keep_as_before" }
  | { kind: "save"; patch: string }
  | { kind: "start"; command: string; design: string | null }
  | { kind: "stop"; command: string };
