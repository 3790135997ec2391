// The JSON that the page reads, as far as it does.

type Stranded = Record<string, number>;
type Lack = "quota" | "room" | "other";

interface Summary {
  nodes: number;
  cards: number;
  used: number;
  free: number;
  unavailable: number;
  unavailableBy: Record<string, number>;
  freeUnavailable: number;
  stranded: Stranded;
  waitingPods: number;
  waitingEntries: number;
  queuedPods: Record<Lack, number>;
  podsInBreach: number;
  podsOnUnhealthyDevices: number;
}

interface Pool {
  resource: string;
  mode: string;
  devices: number;
  capacity: number;
  used: number | null; // both are null under HAMi
  free: number | null;
  nominated?: number;
  unhealthy?: number;
  phantom?: true;
  stranded: Stranded;
  perDevice?: { devices: number; used: number }[];
  perDeviceEstimated?: true;
}

interface Use {
  meanBusy: number | null;
  peakMemoryBytes: number | null;
  idle: boolean;
}

interface MeasuredDevice extends Use {
  card: number;
  instance: number | null;
  capacityBytes: number | null;
  overloaded: boolean;
  takenWithoutPod: boolean;
  fault: string | null;
}

interface Measurements {
  periodSeconds: number;
  problem: string | null;
  idleDevices: number | null;
  overloadedDevices: number | null;
}

interface Pod {
  namespace: string;
  name: string;
  uid?: string;
  node?: string;
  nominatedNode?: string;
  waitSeconds?: number;
  rejection?: string;
  queued?: { lacks: Lack; message: string; pods?: number };
  kaiShare?: string;
  kaiReservation?: true;
  ownerKind?: string;
  ownerName?: string;
  cpuMilli: number;
  memoryBytes: number;
  gpus: { resource: string; units: number }[];
  devices?: { id: string; unhealthy?: true }[];
  use?: Use & { attribution: "own" | "shared" | "no_data" };
  arriving?: true;
  breachText?: string;
}

interface Device {
  name: string;
  mode: string;
  tainted: boolean;
  taken: boolean;
  holders: string[];
}

interface GpuNode {
  name: string;
  model: string;
  state: string;
  fault?: string;
  hold?: { for: string; until: string };
  cards: number;
  used: number;
  free: number;
  otherSystem?: "hami" | "kai" | "virtual_machines";
  heldForKai?: number;
  freeCpuMilli: number;
  freeMemoryBytes: number;
  pools: Pool[];
  measuredDevices?: MeasuredDevice[];
  heldIdle?: number[];
  devices?: Device[];
  tenants?: Pod[];
}

interface Fit {
  resource: string;
  mode: string;
  units: number;
  cpuMilli: number;
  memoryBytes: number;
  node: string;
}

interface RejectingNode {
  node: string;
  pods: number;
  reason: string;
  message?: string;
}

interface Model {
  model: string;
  free: number;
  fits: { gpus: number; now: number; together: number }[];
}

interface NamespaceUse {
  name: string;
  cards: number;
  cardsByMode: Record<string, number>;
  waitingPods: number;
  longestWaitSeconds?: number;
}

interface PodList {
  total: number;
  pods: Pod[];
}

interface Found {
  running: PodList;
  waiting: PodList;
  breaches: PodList;
  onUnhealthyDevices: PodList;
  other?: Pod;
  nodes: string[];
}

// One of the page's lists of pods.
interface PodListKind {
  id: string; // of its panel
  key: "running" | "waiting" | "breaches" | "onUnhealthyDevices";
  title: string;
  total: (summary: Summary) => number; // when nothing is searched for
  columns: Record<string, (pod: Pod) => Content>;
}

interface Status {
  summary: Summary;
  staleSeconds?: number;
  measurements?: Measurements;
  models: Model[];
  namespaces: NamespaceUse[];
  largestFits: Fit[];
  waiting: Pod[];
  breaches: Pod[];
  onUnhealthyDevices: Pod[];
  rejectingNodes: RejectingNode[];
  nodes: GpuNode[];
}

interface Saved {
  time: string;
  cluster: string;
  selector: string | null;
  namespace: string | null;
  node: string | null;
  use?: string;
  status: Status;
  explanations: Explanation[];
}

interface RankedNode {
  node: string;
  score: number;
  cost: number | null;
}

interface Explanation {
  summary: string;
  needs: string | null;
  rejectingNodes: RejectingNode[];
  groups: { verdict: string; count: number; nodes: { node: string; detail: string | null }[] }[];
  suggestions: { text: string; node: string | null }[];
  notEvaluated: string[];
}

interface Decision {
  pod: string;
  ageSeconds: number;
  chosen: string | null;
  bound: string | null;
  offered: number;
  passed: number;
  refusals: Record<string, number>;
  best: RankedNode[];
}
