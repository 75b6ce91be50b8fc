import type { JSX } from "preact";

export function Icon({ name, spin }: { name: string; spin?: boolean }): JSX.Element {
  return <i class={`codicon codicon-${name}${spin ? " spin" : ""}`} aria-hidden="true" />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  onClick: () => void;
  onPoint?: () => void;
}

export function IconButton({ icon, label, onClick, onPoint }: IconButtonProps): JSX.Element {
  return (
    <button
      type="button"
      class="icon"
      title={label}
      aria-label={label}
      onPointerEnter={onPoint}
      onClick={(event) => {
        event.stopPropagation();
        onClick();
      }}
    >
      <Icon name={icon} />
    </button>
  );
}

/** The names whose value is true, as a `class` attribute. */
export function classes(always: string, sometimes: Record<string, unknown>): string {
  return [always, ...Object.keys(sometimes).filter((name) => sometimes[name])].join(" ");
}
