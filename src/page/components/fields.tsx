import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useId } from "preact/hooks";

interface FieldProps<Value> {
  label: string;
  hint?: string;
  value: Value;
  onChange(value: Value): void;
}

function Field({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: string;
  children(ids: { id: string; "aria-describedby"?: string }): ComponentChildren;
}) {
  const id = useId();
  const hintId = hint && `${id}-hint`;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": hintId })}
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}

type Limits = Pick<InputHTMLAttributes, "required" | "placeholder" | "pattern" | "inputMode">;

export const TextField = ({ label, hint, value, onChange, ...limits }: FieldProps<string> & Limits) => (
  <Field label={label} hint={hint}>
    {(ids) => (
      <input
        {...ids}
        {...limits}
        value={value}
        autocomplete="off"
        spellcheck={false}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
      />
    )}
  </Field>
);

/** `choices` are values with their labels. */
export const ChoiceField = <Value extends string>({
  label,
  hint,
  value,
  choices,
  onChange,
}: FieldProps<Value> & { choices: [Value, string][] }) => (
  <Field label={label} hint={hint}>
    {(ids) => (
      <select {...ids} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value as Value)}>
        {choices.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    )}
  </Field>
);

export const FlagField = ({ label, hint, value, onChange }: FieldProps<boolean>) => (
  <Field label={label} hint={hint}>
    {(ids) => (
      <input
        {...ids}
        type="checkbox"
        checked={value}
        onChange={({ currentTarget }) => onChange(currentTarget.checked)}
      />
    )}
  </Field>
);

/** The page's policy lets no form be sent. */
export const Form = ({
  class: name,
  onSubmit,
  children,
}: {
  class: string;
  onSubmit(): unknown;
  children: ComponentChildren;
}) => (
  <form
    class={name}
    onSubmit={(event) => {
      event.preventDefault();
      onSubmit();
    }}
  >
    {children}
  </form>
);

/** Of a list that was typed with commas or spaces. A pattern such as `{a,b}` is one item. */
export const itemsOf = (text: string): string[] | undefined => text.match(/(?:\{[^{}]*\}|[^\s,])+/g) ?? undefined;
